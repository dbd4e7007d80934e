/* Binary search in a sorted vector. The comparison is given an item first, and then the key. */
#pragma once

#include "base/core.h"

static inline size_t sorted_count_below(const void *items, size_t count, size_t item_size,
					const void *key, int (*compare)(const void *, const void *),
					bool with_equal)
{
	size_t low = 0, high = items ? count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare((const char *)items + middle * item_size, key);

		if (order < 0 || (with_equal && !order))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How many items sort before `key`. */
#define sorted_lower_bound(vector, key, compare)                                            \
	sorted_count_below((vector)->items, (vector)->count, sizeof(*(vector)->items), key, \
			   compare, false)
/* How many sort no later than it. */
#define sorted_upper_bound(vector, key, compare)                                            \
	sorted_count_below((vector)->items, (vector)->count, sizeof(*(vector)->items), key, \
			   compare, true)
