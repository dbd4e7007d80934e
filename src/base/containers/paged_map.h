/*
 * A map for keys that come in runs, such as ids. It takes about 6 bytes for each of those, where a
 * struct map takes 21 to 43. Any other key takes a page of 64 bytes. A zeroed one is empty.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct paged_map {
	struct map page_numbers;
	VECTOR(struct map_page) pages;
};

void paged_map_deinit(struct paged_map *map);

/* NO_ID if the key is absent. */
uint32_t paged_map_get(const struct paged_map *map, uint64_t key);
void paged_map_put(struct paged_map *map, uint64_t key, uint32_t value);
