/* The names that a JIT compiler gives its code in /tmp/perf-PID.map, which grows as it runs. */
#pragma once

#include <sys/types.h>

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "symbols/symbol_table.h"

/* Zeroed, it has read nothing. */
struct jit_map {
	ino_t inode;
	off_t size_read;
	VECTOR(struct symbol) entries;
	struct buffer names;
	/* For each block of addresses, a chain of the entries that touch it, the newest first. */
	struct map first_link;
	VECTOR(struct jit_link {
		uint32_t entry;
		uint32_t next;
	}) links;
};

void jit_map_deinit(struct jit_map *map);

/* Reads what has been added, or all of another file. Returns whether there are new names. */
bool jit_map_refresh(struct jit_map *map, int fd, bool is_live);
/* Reads on in the same file. With `is_live`, a last line that has no end is left for later. */
void jit_map_read_more(struct jit_map *map, int fd, bool is_live);
/* NULL if it has no name. Valid until the next refresh. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);
