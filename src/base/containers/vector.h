/* A typed, growing array. A zeroed vector is empty; growth invalidates pointers into it. */
#pragma once

#include <stdlib.h>

#include "base/core.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

static inline void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = needed > *capacity * 2 ? needed : *capacity * 2;
	return xreallocarray(items, *capacity, item_size);
}

#define vector_reserve(vector, extra)                                                         \
	((vector)->items =                                                                    \
		 vector_grow((vector)->items, &(vector)->capacity, (vector)->count + (extra), \
			     sizeof(__typeof__(*(vector)->items))))

#define vector_push(vector, ...)                                                      \
	(vector_reserve(vector, 1), (vector)->items[(vector)->count] = (__VA_ARGS__), \
	 (vector)->count++)

#define vector_for_each(item, vector)                                  \
	for (__typeof__ (*(vector)->items)(*(item)) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                            \
	((vector)->count ? qsort((vector)->items, (vector)->count,              \
				 sizeof(__typeof__(*(vector)->items)), compare) \
			 : (void)0)

#define vector_deinit(vector) \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)
