/*
 * What a loaded ELF file says of CPython. Its dynamic symbols are read from the process's memory,
 * so the file need not be reachable, or still exist.
 */
#pragma once

#include "runtimes/python/memory.h"

struct python_elf {
	/* Offsets from the start of the first mapping; 0 if the symbol is not defined here. */
	uint64_t runtime;
	uint64_t version;
	bool is_interpreter;
	bool needs_libpython;
};

/* `head` is what lies at `start`. False if the file is not wholly mapped yet. */
bool python_elf_read(struct python_memory *memory, uint64_t start, struct bytes head,
		     struct python_elf *elf);
