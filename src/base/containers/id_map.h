/*
 * Maps rising numbers from a file to indexes from 0. Numbers that follow each other take no memory,
 * and a jump, as after a lost chunk, takes one entry. A zeroed numbering is empty.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct numbering_run {
	int64_t first_number;
	uint32_t first_index;
	uint32_t count;
};

struct numbering {
	VECTOR(struct numbering_run) runs;
};

void numbering_deinit(struct numbering *numbering);

/* Gives it the next index. False unless it is positive, and above all before it. */
bool numbering_add(struct numbering *numbering, int64_t number);
/* NO_ID if it was never added. */
uint32_t numbering_find(const struct numbering *numbering, int64_t number);
