/* Split DWARF, in which the binary has a skeleton of each unit, and a .dwo has its entries. */
#pragma once

#include "symbols/dwarf/units.h"

/*
 * Finds the unit that a skeleton stands for. It is among `skeleton->split->units`, whose sections
 * the caller ends, whatever the result.
 */
enum source_lookup split_begin(struct unit_contents *skeleton, struct debug_sections *sections,
			       struct unit_contents **found);
