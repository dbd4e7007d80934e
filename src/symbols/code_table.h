/* Tables in which a language's own linker describes its code, and which stripping leaves alone. */
#pragma once

#include "model/frame_kind.h"
#include "symbols/elf/file.h"
#include "symbols/source_frame.h"
#include "symbols/unwind/rule.h"

struct code_table_format {
	enum frame_kind frame_kind;
	/* Whether the file has such tables, of any version. */
	bool (*is_in)(const struct elf_file *file);
	/* Adds all that read() needs of the file, besides its headers. */
	void (*list_parts)(const struct elf_file *file, int fd, file_part_list *parts);
	/* NULL if the version is unknown, or there is a problem, which is noted in `file`. */
	void *(*read)(struct elf_file *file, int fd, size_t limit);
	void (*destroy)(void *table);

	/* Adds nothing if the table lacks the address. The frames borrow from the table. */
	void (*frames_at)(const void *table, uint64_t address, source_frame_list *frames);
	struct unwind_rule (*rule_at)(const void *table, const struct cpu_family *family,
				      uint64_t address);
};

/* NULL if the file has no such tables. */
typedef const struct code_table_format *code_table_finder(const struct elf_file *file);
