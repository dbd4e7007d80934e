/* The functions of a unit, the calls that are inlined in them, and what encloses their names. */
#pragma once

#include "symbols/dwarf/ranges.h"
#include "symbols/source_frame.h"

struct scope {
	uint64_t entry;
	uint32_t caller; /* the scope that it is inlined in, or NO_ID */
	uint32_t call_file, call_line;
};

/* A namespace, type or function that has entries inside it. */
struct container {
	uint64_t entry;
	uint32_t size; /* of all those entries */
	uint32_t parent;
	uint16_t ordinal; /* of a type with no name, among those of its parent; from 1 */
	uint16_t unnamed_count;
};

struct scope_level {
	uint32_t scope, container; /* the innermost of each, or NO_ID */
	bool is_container;
};

/* Zeroed at first. */
struct scopes {
	VECTOR(struct scope) all;
	range_list ranges;
	VECTOR(struct container) containers;

	uint64_t next_entry;
	VECTOR(struct scope_level) levels; /* the entries that enclose it */
	bool is_whole, is_broken;
};

void scopes_deinit(struct scopes *scopes);
size_t scopes_bytes(const struct scopes *scopes);

/* Goes on until it is SOURCE_FOUND. */
enum source_lookup scopes_read(struct scopes *scopes, struct unit *unit,
			       struct debug_sections *sections);

/* What an entry's name is qualified by. It is zeroed if there is nothing. */
struct container scopes_container_of(const struct scopes *scopes, uint64_t entry);
