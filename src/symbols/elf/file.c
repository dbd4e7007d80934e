#include "symbols/elf/file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/cursor.h"

#define MOST_SEGMENTS 256
#define BYTES_PER_HEADER 256 /* roughly, with what libelf keeps beside it */
#define NOTES_LIMIT (1 << 20)
#define SECTION_NAMES_LIMIT (1 << 20)

struct build_id build_id_from(struct bytes bytes)
{
	struct build_id id = { "" };

	for (size_t i = 0; i < bytes.size && i < BUILD_ID_LIMIT; i++)
		snprintf(id.text + 2 * i, 3, "%02x", (uint8_t)bytes.data[i]);
	return id;
}

struct build_id build_id_in_notes(struct bytes notes)
{
	for (struct cursor cursor = cursor_over(notes); cursor.left;) {
		uint64_t name_size = cursor_le(&cursor, 4);
		uint64_t size = cursor_le(&cursor, 4);
		uint64_t type = cursor_le(&cursor, 4);
		struct bytes name = cursor_bytes(&cursor, (name_size + 3) / 4 * 4);
		struct bytes content = cursor_bytes(&cursor, size);

		if (type == NT_GNU_BUILD_ID && name_size == 4 && text_starts_with(name, "GNU"))
			return build_id_from(content);
		cursor_bytes(&cursor, -size % 4);
	}
	return (struct build_id){ "" };
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	size_t size = (size_t)min64((int64_t)strlen(a->text), (int64_t)strlen(b->text));
	const char *rest = a->text[size] ? a->text + size : b->text + size;

	return size && !strncmp(a->text, b->text, size) && (size >= 40 || !rest[strspn(rest, "0")]);
}

static void note_damage(struct elf_file *file, uint64_t offset)
{
	if (!is_known(file->problems.damage_offset))
		file->problems.damage_offset = (int64_t)(offset & INT64_MAX);
}

static void read_segments(struct elf_file *file)
{
	for (int i = 0; i < file->header.e_phnum && i < MOST_SEGMENTS; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment)) {
			note_damage(file, file->header.e_phoff);
			return;
		}
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			vector_push(&file->code,
				    (struct elf_segment){ segment.p_offset, segment.p_memsz,
							  segment.p_vaddr });
	}
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header))
			return section;
	return NULL;
}

struct bytes elf_file_contents(struct elf_file *file, Elf_Scn *section, size_t limit)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
		return (struct bytes){ 0 };
	if (header.sh_size > limit) {
		file->problems.is_too_large = true;
		return (struct bytes){ 0 };
	}
	const Elf_Data *data = elf_rawdata(section, NULL);

	if (data && data->d_buf) {
		file->bytes_held += data->d_size;
		return (struct bytes){ data->d_buf, data->d_size };
	}
	if (header.sh_size)
		note_damage(file, header.sh_offset);
	return (struct bytes){ 0 };
}

/* The limit is for all notes together, since thousands of sections can share the same bytes. */
static void read_build_id(struct elf_file *file)
{
	size_t room = NOTES_LIMIT;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; !file->build_id.text[0] &&
				      (section = elf_file_next_section(file, section, &header));) {
		if (header.sh_type != SHT_NOTE || header.sh_size > room)
			continue;
		file->build_id = build_id_in_notes(elf_file_contents(file, section, room));
		room -= header.sh_size;
	}
}

/*
 * Empty unless libdw would read them as we do. If it finds no .eh_frame by name, it loads the whole
 * file and takes call frames that nobody has validated.
 */
static struct bytes read_section_names(struct elf_file *file)
{
	Elf_Scn *section = elf_getscn(file->elf, file->header.e_shstrndx);
	GElf_Shdr header;

	if (!file->header.e_shstrndx || !gelf_getshdr(section, &header))
		return (struct bytes){ 0 };
	struct bytes names = elf_file_contents(file, section, SECTION_NAMES_LIMIT);

	if (!names.size || (header.sh_type == SHT_STRTAB && !(header.sh_flags & SHF_COMPRESSED) &&
			    !names.data[names.size - 1]))
		return names;
	note_damage(file, header.sh_offset);
	return (struct bytes){ 0 };
}

/* libelf allocates for all segments or sections at once, and extended counts go up to billions. */
static bool has_plain_counts(int fd)
{
	char start[sizeof(Elf64_Ehdr)];

	if (pread(fd, start, sizeof(start), 0) != sizeof(start))
		return false;
	bool is_64 = start[EI_CLASS] == ELFCLASS64;
	struct cursor header = cursor_over((struct bytes){ start, sizeof(start) });

	cursor_bytes(&header,
		     is_64 ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
	uint64_t offset = cursor_le(&header, is_64 ? 8 : 4);

	cursor_bytes(&header, offsetof(Elf64_Ehdr, e_phnum) - offsetof(Elf64_Ehdr, e_flags));
	uint64_t segment_count = cursor_le(&header, 2);

	cursor_bytes(&header, sizeof(Elf64_Half)); /* e_shentsize */
	return start[EI_DATA] == ELFDATA2LSB && segment_count != PN_XNUM &&
	       (!offset || cursor_le(&header, 2));
}

bool elf_file_init(struct elf_file *file, int fd)
{
	struct stat status;

	*file = (struct elf_file){ .problems.damage_offset = UNKNOWN };
	elf_version(EV_CURRENT);
	if (fstat(fd, &status) || !has_plain_counts(fd))
		return false;
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return false;
	/* The table of sections comes last, so it is what a file that is cut short lacks. */
	if (file->header.e_shoff && !elf_nextscn(file->elf, NULL))
		note_damage(file, (uint64_t)status.st_size);
	read_segments(file);
	read_build_id(file);
	file->section_names = read_section_names(file);
	file->bytes_held +=
		((size_t)file->header.e_phnum + file->header.e_shnum) * BYTES_PER_HEADER;
	return true;
}

void elf_file_deinit(struct elf_file *file)
{
	elf_end(file->elf);
	file->elf = NULL;
	vector_deinit(&file->code);
}

bool elf_file_address_at(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &file->code) {
		if (offset - segment->offset < segment->size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

static struct bytes string_at(struct bytes table, uint64_t offset)
{
	struct cursor cursor = cursor_over(table);

	cursor_bytes(&cursor, offset);
	struct bytes rest =
		cursor_bytes(&cursor, (size_t)min64((int64_t)cursor.left, LONGEST_SYMBOL));

	return text_take_until(&rest, '\0');
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
	struct elf_section found = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));) {
		if (!text_equals(string_at(file->section_names, header.sh_name), name))
			continue;
		if (!found.count)
			found = (struct elf_section){ section, header.sh_addr, header.sh_offset,
						      header.sh_type == SHT_NOBITS
							      ? 0
							      : header.sh_size };
		found.count++;
	}
	return found;
}

static void add_symbol(const struct elf_file *file, const GElf_Sym *symbol, struct bytes names,
		       struct symbol_table *table)
{
	int type = GELF_ST_TYPE(symbol->st_info), binding = GELF_ST_BIND(symbol->st_info);
	/* On ARM, the lowest bit marks Thumb code. */
	uint64_t start =
		symbol->st_value - (file->header.e_machine == EM_ARM ? symbol->st_value % 2 : 0);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF)
		return;
	struct bytes name = string_at(names, symbol->st_name);
	GElf_Shdr section;

	/* One with no size lasts until the next, but not beyond its section. */
	if (!symbol->st_size && gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section))
		symbol_table_add(table, section.sh_addr + section.sh_size, 0, BINDING_WEAK,
				 bytes_of(""));
	symbol_table_add(table, start, symbol->st_size,
			 binding == STB_WEAK	 ? BINDING_WEAK
			 : binding == STB_GLOBAL ? BINDING_GLOBAL
						 : BINDING_LOCAL,
			 text_take_until(&name, '@'));
}

static void read_table(struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
		       size_t limit, struct symbol_table *table)
{
	if (!elf_file_contents(file, section, limit).size)
		return;
	struct bytes names = elf_file_contents(file, elf_getscn(file->elf, header->sh_link),
					       limit - header->sh_size);
	Elf_Data *data = elf_getdata(section, NULL);
	size_t most_bytes = symbol_table_bytes(table) + limit;
	GElf_Sym symbol;

	/* Symbols may share one long name, so the size of the section is no bound on the table. */
	for (int i = 0;
	     names.size && symbol_table_bytes(table) < most_bytes && gelf_getsym(data, i, &symbol);
	     i++)
		add_symbol(file, &symbol, names, table);
	if (!names.size && !file->problems.is_too_large)
		note_damage(file, header->sh_offset);
}

bool elf_read_symbols(int fd, uint32_t type, size_t limit, struct symbol_table *table,
		      struct elf_problems *problems)
{
	/* A handle of its own, since libelf keeps all that it has read until the end. */
	AUTO(elf_file_deinit) struct elf_file file;
	size_t count = table->symbols.count;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!elf_file_init(&file, fd))
		return false;
	while ((section = elf_file_next_section(&file, section, &header))) {
		if (header.sh_type == type) {
			read_table(&file, section, &header, limit, table);
			break;
		}
	}
	problems->is_too_large |= file.problems.is_too_large;
	problems->damage_offset = known_or(problems->damage_offset, file.problems.damage_offset);
	return table->symbols.count > count;
}
