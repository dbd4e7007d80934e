/*
 * A vector whose items are also found, and removed, by a 64-bit key. A zeroed one is empty. Read it
 * as any vector, but change it only from here. Removing an item moves the last into its place.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct key_index {
	VECTOR(uint64_t) keys; /* by position */
	struct map position_by_key;
};

#define KEYED_VECTOR(type)              \
	struct {                        \
		type *items;            \
		size_t count;           \
		size_t capacity;        \
		struct key_index index; \
	}

void key_index_deinit(struct key_index *index);
void key_index_append(struct key_index *index, uint64_t key);
void *key_index_find(const struct key_index *index, uint64_t key, void *items, size_t item_size);
/* Returns how many items are left. */
size_t key_index_remove(struct key_index *index, uint64_t key, void *items, size_t item_size);

#define keyed_vector_deinit(vector) (key_index_deinit(&(vector)->index), vector_deinit(vector))

/* A pointer to the item, or NULL. */
#define keyed_vector_find(vector, key)                                                       \
	((__typeof__((vector)->items))key_index_find(&(vector)->index, key, (vector)->items, \
						     sizeof(__typeof__(*(vector)->items))))

/* The key must be new. */
#define keyed_vector_add(vector, key, ...) \
	(key_index_append(&(vector)->index, key), (void)vector_push(vector, __VA_ARGS__))

/* Does nothing if the key is absent. */
#define keyed_vector_remove(vector, key)                                            \
	((vector)->count = key_index_remove(&(vector)->index, key, (vector)->items, \
					    sizeof(__typeof__(*(vector)->items))))
