#include "base/containers/keyed_vector.h"

void key_index_deinit(struct key_index *index)
{
	vector_deinit(&index->keys);
	map_deinit(&index->position_by_key);
}

void key_index_append(struct key_index *index, uint64_t key)
{
	map_put(&index->position_by_key, key, (uint32_t)vector_push(&index->keys, key));
}

void *key_index_find(const struct key_index *index, uint64_t key, void *items, size_t item_size)
{
	uint32_t position = map_get(&index->position_by_key, key);

	return position == NO_ID ? NULL : (char *)items + position * item_size;
}

size_t key_index_remove(struct key_index *index, uint64_t key, void *items, size_t item_size)
{
	uint32_t position = map_get(&index->position_by_key, key);

	if (position == NO_ID)
		return index->keys.count;
	size_t last = --index->keys.count;

	memmove((char *)items + position * item_size, (char *)items + last * item_size, item_size);
	index->keys.items[position] = index->keys.items[last];
	map_put(&index->position_by_key, index->keys.items[position], position);
	map_remove(&index->position_by_key, key);
	return last;
}
