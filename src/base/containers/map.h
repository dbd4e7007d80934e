/* A hash map from 64-bit keys to 32-bit indexes. A zeroed map is empty. */
#pragma once

#include "base/core.h"

/* The index that names nothing. */
#define NO_ID UINT32_MAX

/* An array that is all NO_ID. The caller frees it. */
static inline uint32_t *ids_create(size_t count)
{
	return memset(xcalloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

struct map {
	struct map_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

void map_deinit(struct map *map);

/* NO_ID if the key is absent. */
uint32_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint32_t value);
void map_remove(struct map *map, uint64_t key);
