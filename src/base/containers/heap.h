/* A queue of ids that gives the one with the least key first, or of those the least id. */
#pragma once

#include "base/containers/vector.h"

struct heap_entry {
	double key;
	uint32_t id;
};

/* A zeroed heap is empty. `items[0]` is the next to be taken. */
typedef VECTOR(struct heap_entry) heap;

void heap_push(heap *queue, double key, uint32_t id);
/* It must not be empty. */
uint32_t heap_pop(heap *queue);
