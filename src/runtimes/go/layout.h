/* Finds Go's tables in a binary, and knows how each version lays them out. */
#pragma once

#include "symbols/elf/file.h"

/* Offsets in bytes, unless they say otherwise. */
struct go_layout {
	uint32_t magic;
	size_t funcdata_word;	   /* of `gofunc` in `moduledata` */
	size_t function_size;	   /* of `_func`, which ends in its flags and `nfuncdata` */
	size_t call_size;	   /* of `inlinedCall` */
	size_t call_name, call_pc; /* its function's name, and `parentPc` */
};

/* The parts of the pclntab, in order. */
enum go_part {
	GO_NAMES,
	GO_UNITS, /* the files of each compilation unit */
	GO_FILES,
	GO_VALUES, /* tables of a value for each pc */
	GO_FUNCTIONS,
	GO_PART_COUNT
};

struct go_module {
	const struct go_layout *layout;
	uint64_t text; /* what the addresses of functions count from */
	uint64_t function_count;
	uint8_t instruction_size;
	struct file_part parts[GO_PART_COUNT];
	struct file_part funcdata;
	struct file_part clues[3]; /* what was read to find all this */
};

bool go_module_is_in(const struct elf_file *file);
/* False if there is none of a version that we know. */
bool go_module_find(struct go_module *module, const struct elf_file *file, int fd);
