#include "support/support.h"

#include <sys/mman.h>

#include "base/io/file.h"
#include "symbols/elf/file.h"

static bool opens_with(uint16_t segment_count, uint16_t section_count)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr first_section;
	} contents = { { ELFMAG "\2\1\1", .e_version = EV_CURRENT, .e_phnum = segment_count,
			 .e_shoff = sizeof(Elf64_Ehdr), .e_shnum = section_count },
		       { .sh_size = 1, .sh_info = 1 } };
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	AUTO(elf_file_deinit) struct elf_file file;

	assert_true(file_write_all(fd, (struct bytes){ (char *)&contents, sizeof(contents) }));
	return elf_file_init(&file, fd);
}

/* The first section's header would give them, and a sparse file could back billions. */
static void extended_counts_are_refused(void **state)
{
	assert_true(opens_with(0, 1));
	assert_false(opens_with(PN_XNUM, 1));
	assert_false(opens_with(0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(extended_counts_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
