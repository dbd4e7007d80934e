/*
 * The ELF files that a process has loaded. Their dynamic symbols are read from its memory, so a
 * file need not be reachable, or still exist.
 */
#pragma once

#include <elf.h>

#include "runtimes/memory.h"
#include "symbols/proc.h"

/*
 * Takes the first mapping of the next file from the text of /proc/PID/maps. It gives only files
 * with code in them, since reading any other might wake a device. False at the end.
 */
bool loaded_file_take(struct bytes *maps, struct maps_line *first);
/* Inodes are reused, so it includes the file's head, with its segments and build id. */
uint64_t loaded_file_identity(const struct maps_line *first, struct bytes head);

#define LONGEST_LOADED_SYMBOL 79

struct loaded_elf {
	struct remote_memory *memory;
	uint64_t start;
	uint64_t bias;
	Elf64_Dyn dynamic[256];
	size_t dynamic_count;
	uint64_t symbols, strings, gnu_hash, hash;
};

/*
 * `head` is what lies at `start`. False if the file is not wholly mapped yet. One that is static,
 * or is not 64-bit ELF, has no symbols.
 */
bool loaded_elf_init(struct loaded_elf *elf, struct remote_memory *memory, uint64_t start,
		     struct bytes head);

/* Its offset from the start, or 0 if this file does not define it. */
uint64_t loaded_elf_symbol(const struct loaded_elf *elf, const char *name);
/* Whether it depends on a library whose name starts so. */
bool loaded_elf_needs(const struct loaded_elf *elf, const char *prefix);
