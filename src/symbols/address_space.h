/* The executable mappings of a process, shared by a fork until one changes. NULL has none. */
#pragma once

#include "symbols/binary.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary;
};

struct address_space;

struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);

/*
 * Puts it over whatever was there. The space takes a reference of its own to the binary. Returns by
 * how many the mappings in memory have grown.
 */
size_t address_space_map(struct address_space **space, struct mapping mapping);
/* NULL if nothing is there. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
