#include "base/containers/map.h"

struct map_slot {
	uint64_t key;
	uint32_t value;
	bool used;
};

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

static size_t home_of(const struct map *map, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - __builtin_ctzll(map->capacity));
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

uint32_t map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NO_ID;
	const struct map_slot *slot = slot_for(map, key);

	return slot->used ? slot->value : NO_ID;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].used)
			*slot_for(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	struct map_slot *slot = slot_for(map, key);

	map->count += !slot->used;
	*slot = (struct map_slot){ key, value, true };
}

void map_remove(struct map *map, uint64_t key)
{
	if (map_get(map, key) == NO_ID)
		return;
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(slot_for(map, key) - map->slots);

	/* Pull later entries back over the hole, so that lookups need no tombstones. */
	for (size_t at = (hole + 1) & mask; map->slots[at].used; at = (at + 1) & mask) {
		size_t displacement = (at - home_of(map, map->slots[at].key)) & mask;

		if (displacement >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].used = false;
	map->count--;
}
