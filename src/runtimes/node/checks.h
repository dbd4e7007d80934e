/*
 * What Maglev inlined at an address, in versions where its code has no table of source positions.
 *
 * Each check in the code jumps to an exit, and the relocations say which inlining that belongs to.
 * An inlined body is in one piece, so code between two checks is in whatever both of them are in.
 */
#pragma once

#include "runtimes/node/heap.h"

#define NODE_OUTERMOST (-1)

struct node_checked_code {
	uint64_t start;	      /* of the instructions */
	uint64_t first_exit;  /* an offset from there */
	uint64_t relocations; /* the address of their bytes */
	int64_t relocations_size;
};

/* The ids of inlinings. A side that has no check, or cannot be read, gets NODE_OUTERMOST. */
struct node_neighbours {
	int64_t before, after;
};

struct node_neighbours node_checks_around(struct node_heap *heap, struct node_checked_code code,
					  int64_t offset);
