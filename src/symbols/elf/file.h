/*
 * What we need of an ELF file, through libelf. It is read and never mapped, since a job may cut a
 * file short at any time.
 */
#pragma once

#include <gelf.h>

#include "symbols/symbol_table.h"

#define BUILD_ID_LIMIT 32

/* In hexadecimal; empty if there is none. */
struct build_id {
	char text[2 * BUILD_ID_LIMIT + 1];
};

struct build_id build_id_from(struct bytes bytes);
/* From the contents of a note section. */
struct build_id build_id_in_notes(struct bytes notes);
/* perf pads an id to 20 bytes with zeros. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/* A part of a file. */
struct file_part {
	uint64_t offset;
	uint64_t size;
};

typedef VECTOR(struct file_part) file_part_list;

struct elf_segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

struct elf_problems {
	int64_t damage_offset; /* of the first part that is missing or malformed; else UNKNOWN */
	bool is_too_large;     /* a part was left unread for its size */
};

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	VECTOR(struct elf_segment) code;
	struct bytes section_names;
	struct elf_problems problems;
	size_t bytes_held; /* by libelf, which keeps all that it has read */
};

/* False if it is not an ELF file. Deinit is needed either way, and `fd` stays the caller's. */
bool elf_file_init(struct elf_file *file, int fd);
void elf_file_deinit(struct elf_file *file);

/* The address, as linked, of the code at an offset. False if it is not code. */
bool elf_file_address_at(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* The section after `section`, or the first for NULL. It skips any whose header is unreadable. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);

/* All zeros if it is missing. */
struct elf_section {
	Elf_Scn *handle;
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	int count;     /* of the sections with that name, of which this is the first */
};

struct elf_section elf_file_section(const struct elf_file *file, const char *name);
/* Empty for NULL, or if there is a problem. They last as long as the file does. */
struct bytes elf_file_contents(struct elf_file *file, Elf_Scn *section, size_t limit);

/*
 * Adds the functions in the tables of a type, SHT_SYMTAB or SHT_DYNSYM, unless those take more than
 * `limit` bytes. False if it added none.
 */
bool elf_read_symbols(int fd, uint32_t type, size_t limit, struct symbol_table *table,
		      struct elf_problems *problems);
