/*
 * The pclntab has no section of its own in some programs, and does not say where the code or the
 * inlined calls are. The runtime's `moduledata` says all that, and is known by its shape.
 */
#include "runtimes/go/layout.h"

#include "base/cursor.h"
#include "base/io/file.h"
#include "base/units.h"
#include "runtimes/memory.h"

#define LARGEST_SEARCH (16 * MIB)
#define MOST_CANDIDATES 16
#define HEADER_WORDS 8 /* after 8 bytes */
#define LARGEST_PADDED_HEADER 256

/* Words of `moduledata`. Each part of the pclntab has a slice: an address, a size and the same. */
enum {
	MODULE_HEADER,
	MODULE_SLICES,
	MODULE_TEXT = 22,
	MODULE_WORDS = 41
};

static const struct go_layout layouts[] = {
	{ 0xfffffff0, 38, 40, 20, 12, 16 }, /* Go 1.18 and 1.19 */
	{ 0xfffffff1, 40, 44, 16, 4, 8 },   /* from Go 1.20 */
};

/* A copy of a section in which it may be. */
struct search {
	const struct elf_file *file;
	int fd;
	size_t word_size;
	struct elf_section section;
	char *data;
};

bool go_module_is_in(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo").size ||
	       elf_file_section(file, ".gopclntab").size;
}

static uint64_t word_at(const struct search *search, size_t start, size_t index)
{
	return field_at((struct bytes){ search->data, search->section.size },
			start + index * search->word_size, search->word_size);
}

/* From an address to the end of its section. Empty if the file does not hold it. */
static struct file_part part_from(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
		uint64_t skipped = address - header.sh_addr;

		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_ALLOC &&
		    skipped < header.sh_size)
			return (struct file_part){ header.sh_offset + skipped,
						   header.sh_size - skipped };
	}
	return (struct file_part){ 0 };
}

static bool has_shape(const struct search *search, size_t start)
{
	uint64_t header = word_at(search, start, MODULE_HEADER), end = header + 1;

	if (word_at(search, start, MODULE_SLICES) - end >= LARGEST_PADDED_HEADER)
		return false;
	for (size_t i = MODULE_SLICES; i < MODULE_SLICES + 3 * GO_PART_COUNT; i += 3) {
		uint64_t address = word_at(search, start, i), size = word_at(search, start, i + 1);

		if (address < end || !size || size != word_at(search, start, i + 2) ||
		    __builtin_add_overflow(address, size, &end))
			return false;
	}
	return true;
}

/* The pclntab's header has to agree with it on where each part is. */
static bool read_module(const struct search *search, size_t start, struct go_module *module)
{
	uint64_t address = word_at(search, start, MODULE_HEADER);
	struct file_part table = part_from(search->file, address);
	size_t word = search->word_size;
	char copy[8 + HEADER_WORDS * 8];
	struct cursor header = cursor_over((struct bytes){ copy, sizeof(copy) });

	if (!table.size || !file_read_range(search->fd, table.offset, copy, sizeof(copy)))
		return false;
	uint64_t magic = cursor_le(&header, 6); /* and two zeros */

	module->layout = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].magic == magic)
			module->layout = &layouts[i];
	module->instruction_size = (uint8_t)cursor_le(&header, 1);
	if (!module->layout || cursor_le(&header, 1) != word)
		return false;
	module->function_count = cursor_le(&header, word);
	cursor_bytes(&header, 2 * word);
	for (size_t i = 0; i < GO_PART_COUNT; i++) {
		uint64_t offset = word_at(search, start, MODULE_SLICES + 3 * i) - address;
		uint64_t size = word_at(search, start, MODULE_SLICES + 3 * i + 1);

		/* Linkers before Go 1.26 count this slice in bytes, and later ones in words. */
		if (i == GO_UNITS)
			size = word_at(search, start, MODULE_SLICES + 3 * GO_FILES) - address -
			       offset;
		if (offset != cursor_le(&header, word) || offset + size > table.size)
			return false;
		module->parts[i] = (struct file_part){ table.offset + offset, size };
	}
	module->text = word_at(search, start, MODULE_TEXT);
	module->funcdata =
		part_from(search->file, word_at(search, start, module->layout->funcdata_word));
	module->clues[0] = (struct file_part){ table.offset, sizeof(copy) };
	module->clues[1] =
		(struct file_part){ search->section.offset + start, MODULE_WORDS * word };
	return module->funcdata.size;
}

static bool scan(const struct search *search, struct go_module *module)
{
	size_t size = MODULE_WORDS * search->word_size;
	int candidates = 0;

	for (size_t start = 0; start + size <= search->section.size && candidates < MOST_CANDIDATES;
	     start += search->word_size) {
		if (!has_shape(search, start))
			continue;
		if (read_module(search, start, module))
			return true;
		candidates++;
	}
	return false;
}

/* lld leaves the addresses of a position-independent program in its relocations alone. */
static struct file_part relocate(struct search *search)
{
	struct elf_section section = elf_file_section(search->file, ".rela.dyn");

	if (search->word_size != 8 || !section.size || section.size > LARGEST_SEARCH)
		return (struct file_part){ 0 };
	AUTO_FREE char *copy = xcalloc(section.size, 1);

	if (!file_read_range(search->fd, section.offset, copy, section.size))
		return (struct file_part){ 0 };
	for (struct cursor list = cursor_over((struct bytes){ copy, section.size }); list.left;) {
		uint64_t place = cursor_le(&list, 8) - search->section.address;
		bool has_symbol = ELF64_R_SYM(cursor_le(&list, 8));
		struct bytes addend = cursor_bytes(&list, 8);

		if (!has_symbol && place < search->section.size &&
		    addend.size <= search->section.size - place)
			memcpy(search->data + place, addend.data, addend.size);
	}
	return (struct file_part){ section.offset, section.size };
}

bool go_module_find(struct go_module *module, const struct elf_file *file, int fd)
{
	struct search search = { file, fd, file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
				 elf_file_section(file, ".go.module") };

	*module = (struct go_module){ 0 };
	if (!search.section.size) /* before Go 1.26 */
		search.section = elf_file_section(file, ".noptrdata");
	/* The linker puts the smallest variables first. */
	if (search.section.size > LARGEST_SEARCH)
		search.section.size = LARGEST_SEARCH;
	AUTO_FREE char *copy = search.data = xcalloc(search.section.size + 1, 1);

	if (!file_read_range(fd, search.section.offset, copy, search.section.size))
		return false;
	if (scan(&search, module))
		return true;
	module->clues[2] = relocate(&search);
	return scan(&search, module);
}
