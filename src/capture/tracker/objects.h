/*
 * Numbers the objects that threads wait on, and decides which of their names are stored. The rules
 * are in docs/reference/privacy.md.
 */
#pragma once

#include "model/event.h"
#include "model/strings.h"

struct tracker;
struct tracked;

/* Zeroed at first. */
struct object_table {
	struct strings keys;
	VECTOR(struct object_entry) entries; /* by key */
	int64_t last_number;
};

void object_table_deinit(struct object_table *table);

struct object_use {
	struct object_ref ref;
	struct bytes name; /* a path or an address; objects with the same one are one object */
	/* What this use adds to the totals that make a name worth storing. */
	int64_t waited_ns;
	int64_t bytes;
};

/* The object's number, or UNKNOWN if its kind is. It is defined first if need be. */
int64_t tracker_object(struct tracker *tracker, const struct tracked *process,
		       struct object_use use);
