/* The ranges of addresses that belong to units, functions or runs of lines. */
#pragma once

#include "symbols/dwarf/unit.h"

struct code_range {
	uint64_t start;
	uint32_t size;
	uint32_t owner;
};

typedef VECTOR(struct code_range) range_list;

/* False, and it adds nothing, if the range is empty or the linker has discarded its code. */
bool ranges_add(range_list *ranges, const struct debug_sections *sections, uint64_t start,
		uint64_t end, uint32_t owner);
/* Adds all that an entry has. */
void ranges_add_entry(range_list *ranges, const struct unit *unit, struct debug_sections *sections,
		      const struct debug_entry *entry, uint32_t owner);

/* Needed after adding, and before finding. */
void ranges_sort(range_list *ranges, struct debug_sections *sections);
/* The owner of the innermost range that has the address, or NO_ID. Inner owners must be higher. */
uint32_t ranges_find(const range_list *ranges, uint64_t address);
