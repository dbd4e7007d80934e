/* Names for ranges of addresses. A zeroed table is empty. */
#pragma once

#include "base/containers/buffer.h"
#include "base/containers/vector.h"

#define LONGEST_SYMBOL 4096 /* the rest of a name is cut off */

struct symbol {
	uint64_t start;
	uint32_t size; /* 0 if it lasts until the next */
	uint32_t name; /* an offset into `names` */
};

struct symbol_table {
	VECTOR(struct symbol) symbols;
	struct buffer names; /* each follows its binding */
};

/* Of several names for one address, that with the higher binding is kept. */
enum binding {
	BINDING_WEAK,
	BINDING_LOCAL,
	BINDING_GLOBAL
};

void symbol_table_deinit(struct symbol_table *table);

/* An empty name only marks the end of the symbol before it. */
void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size,
		      enum binding binding, struct bytes name);
/* Needed after adding, and before finding. */
void symbol_table_sort(struct symbol_table *table);
/* NULL if no symbol holds the address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* 0 if there is no such name. */
uint64_t symbol_table_address_of(const struct symbol_table *table, struct bytes name);

size_t symbol_table_bytes(const struct symbol_table *table);

/* Sorts items that each begin with an address. Those with the same one keep their order. */
void sort_by_start(void *items, size_t count, size_t item_size);

/* Of sorted items that each begin with an address, how many are at or below this one. */
static inline size_t count_starting_by(const void *items, size_t count, size_t item_size,
				       uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
