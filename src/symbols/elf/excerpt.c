#include "symbols/elf/excerpt.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/system/seccomp.h"
#include "symbols/dwarf/sections.h"
#include "symbols/elf/debug_link.h"

static void list_parts(const struct elf_file *file, file_part_list *parts)
{
	static const char *const by_name[] = { ".eh_frame", ".eh_frame_hdr", DEBUG_LINK_SECTION };
	const GElf_Ehdr *header = &file->header;
	GElf_Shdr found;

	vector_push(parts, (struct file_part){ 0, sizeof(*header) });
	vector_push(parts, (struct file_part){ header->e_phoff,
					       (uint64_t)header->e_phnum * header->e_phentsize });
	vector_push(parts, (struct file_part){ header->e_shoff,
					       (uint64_t)header->e_shnum * header->e_shentsize });
	for (size_t i = 0; i < ARRAY_SIZE(by_name); i++) {
		struct elf_section section = elf_file_section(file, by_name[i]);

		vector_push(parts, (struct file_part){ section.offset, section.size });
	}
	for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &found));)
		if (found.sh_type == SHT_SYMTAB || found.sh_type == SHT_DYNSYM ||
		    found.sh_type == SHT_STRTAB || found.sh_type == SHT_NOTE)
			vector_push(parts, (struct file_part){ found.sh_offset, found.sh_size });
}

static bool copy_part(int from, int to, struct file_part part)
{
	off_t at = (off_t)part.offset, end = at + (off_t)part.size;

	if (lseek(to, at, SEEK_SET) < 0)
		return false;
	while (at < end)
		if (sendfile(to, from, &at, (size_t)(end - at)) <= 0)
			return false;
	return true;
}

/* Only the first `needed_count` have to fit. */
static int copy_parts(int fd, const file_part_list *parts, size_t needed_count, int64_t *room)
{
	struct stat status;
	int64_t bytes = 0;

	if (fstat(fd, &status))
		return -1;
	vector_for_each(part, parts) {
		if (part->offset > (uint64_t)status.st_size ||
		    part->size > (uint64_t)status.st_size - part->offset)
			return -1;
		bytes = add_known(bytes, (int64_t)part->size);
		if (part < parts->items + needed_count && bytes > *room)
			return -1;
	}
	int copy = (int)seccomp_guard(SYS_memfd_create, memfd_create("excerpt", MFD_CLOEXEC));

	if (copy >= 0 && ftruncate(copy, status.st_size))
		close_at(&copy);
	vector_for_each(part, parts)
		if (copy >= 0 && !copy_part(fd, copy, *part))
			close_at(&copy);
	if (copy >= 0)
		*room -= bytes;
	return copy;
}

int elf_excerpt(const struct elf_file *file, int fd, const struct code_table_format *format,
		int64_t *room)
{
	file_part_list parts = { 0 };

	list_parts(file, &parts);
	if (format)
		format->list_parts(file, fd, &parts);
	size_t needed_count = parts.count;

	debug_sections_list_small(file, &parts);
	int copy = copy_parts(fd, &parts, needed_count, room);

	vector_deinit(&parts);
	return copy;
}
