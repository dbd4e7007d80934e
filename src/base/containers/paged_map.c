#include "base/containers/paged_map.h"

#define KEYS_PER_PAGE 16

struct map_page {
	uint32_t values[KEYS_PER_PAGE];
};

void paged_map_deinit(struct paged_map *map)
{
	map_deinit(&map->page_numbers);
	vector_deinit(&map->pages);
}

uint32_t paged_map_get(const struct paged_map *map, uint64_t key)
{
	uint32_t page = map_get(&map->page_numbers, key / KEYS_PER_PAGE);

	return page == NO_ID ? NO_ID : map->pages.items[page].values[key % KEYS_PER_PAGE];
}

void paged_map_put(struct paged_map *map, uint64_t key, uint32_t value)
{
	uint32_t page = map_get(&map->page_numbers, key / KEYS_PER_PAGE);

	if (page == NO_ID) {
		struct map_page empty;

		memset(&empty, 0xff, sizeof(empty));
		page = (uint32_t)vector_push(&map->pages, empty);
		map_put(&map->page_numbers, key / KEYS_PER_PAGE, page);
	}
	map->pages.items[page].values[key % KEYS_PER_PAGE] = value;
}
