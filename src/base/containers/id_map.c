#include "base/containers/id_map.h"

void id_map_deinit(struct id_map *map)
{
	vector_deinit(&map->runs);
}

bool id_map_add(struct id_map *map, int64_t number)
{
	struct id_map_run none = { .first_number = 1 };
	size_t count = map->runs.count;
	struct id_map_run *last = count ? &map->runs.items[count - 1] : &none;
	uint32_t index = last->first_index + last->count;

	if (number < last->first_number || number - last->first_number < last->count ||
	    index == NO_ID)
		return false;
	if (count && number - last->first_number == last->count)
		last->count++;
	else
		vector_push(&map->runs, (struct id_map_run){ number, index, 1 });
	return true;
}

uint32_t id_map_find(const struct id_map *map, int64_t number)
{
	size_t low = 0, high = map->runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct id_map_run *run = &map->runs.items[middle];

		if (number < run->first_number)
			high = middle;
		else if (number - run->first_number >= run->count)
			low = middle + 1;
		else
			return run->first_index + (uint32_t)(number - run->first_number);
	}
	return NO_ID;
}
