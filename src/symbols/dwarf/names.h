/* The names of functions, qualified as their symbols would be. */
#pragma once

#include "model/strings.h"
#include "symbols/dwarf/units.h"

/* Zeroed at first. */
struct debug_names {
	struct strings strings;
	struct map by_entry;
};

void debug_names_deinit(struct debug_names *names);
size_t debug_names_bytes(const struct debug_names *names);

/* Of the function, or the inlined call, at an entry. The name is empty if there is no telling. */
enum source_lookup debug_names_find(struct debug_names *names, struct units *units, uint64_t entry,
				    string_id *name);
/* The file that defines that function, by its index in the unit's table; or NO_ID. */
uint32_t debug_names_find_file(struct unit *unit, struct debug_sections *sections, uint64_t entry);
