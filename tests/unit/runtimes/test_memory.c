#include "support/support.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/bytes.h"
#include "runtimes/loaded_elf.h"

static void an_unreadable_piece_spoils_no_other(void **state)
{
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct remote_memory memory = { getpid() };
	AUTO(remote_batch_deinit) struct remote_batch batch = { 0 };
	AUTO(remote_batch_deinit) struct remote_batch scratch = { 0 };

	snprintf(pages, page, "one two");
	mprotect(pages + page, page, PROT_NONE);
	for (int i = 0; i < 300; i++) {
		remote_batch_add(&batch, (uint64_t)pages + 4, 3);
		remote_batch_add(&batch, (uint64_t)pages + page, 3);
		remote_batch_add(&batch, (uint64_t)pages, 3);
	}
	remote_batch_read(&batch, &memory);
	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < batch.pieces.count; i += 3) {
			assert_true(text_equals(remote_batch_get(&batch, i), "two"));
			assert_int_equal(remote_batch_get(&batch, i + 1).size, 0);
			assert_true(text_equals(remote_batch_get(&batch, i + 2), "one"));
		}
		remote_batch_gather(&batch, &scratch, &memory);
	}
	munmap(pages, 2 * page);
}

static void only_files_with_code_are_loaded_files(void **state)
{
	struct bytes maps =
		bytes_of("1000-2000 r--p 00000000 fe:01 7    /bin/a b\n"
			 "2000-3000 r-xp 00001000 fe:01 7    /bin/a b\n"
			 "3000-4000 r-xp 00002000 fe:01 7    /bin/a b\n"
			 "4000-5000 rw-s 00000000 00:05 8    /dev/gpu\n"
			 "5000-6000 rwxp 00000000 00:00 0 \n"
			 "not a mapping\n"
			 "7000-8000 r-xp 00000000 00:2c 18446744073709551615 /lib/c.so\n"
			 "9000-a000 r-xp 00000000 00:00 0    [vdso]\n");
	struct maps_line first;

	assert_true(loaded_file_take(&maps, &first) && text_equals(first.path, "/bin/a b"));
	assert_int_equal(first.start, 0x1000);
	assert_true(loaded_file_take(&maps, &first) && text_equals(first.path, "/lib/c.so"));
	assert_int_equal(first.inode, UINT64_MAX);
	assert_false(loaded_file_take(&maps, &first));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unreadable_piece_spoils_no_other),
		cmocka_unit_test(only_files_with_code_are_loaded_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
