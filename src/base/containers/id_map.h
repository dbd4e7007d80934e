/*
 * Maps rising numbers from a file to indexes from 0. Numbers that follow each other take no memory,
 * and a jump, as after a lost chunk, takes one entry. A zeroed map is empty.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct id_map_run {
	int64_t first_number;
	uint32_t first_index;
	uint32_t count;
};

struct id_map {
	VECTOR(struct id_map_run) runs;
};

void id_map_deinit(struct id_map *map);

/* Gives it the next index. False unless it is positive, and above all before it. */
bool id_map_add(struct id_map *map, int64_t number);
/* NO_ID if it was never added. */
uint32_t id_map_find(const struct id_map *map, int64_t number);
