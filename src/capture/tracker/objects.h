/*
 * Numbers the objects that threads wait on, and decides which of their names are stored. The rules
 * are in docs/reference/privacy.md.
 */
#pragma once

#include "base/units.h"
#include "model/event.h"
#include "model/strings.h"

/* An object that is waited on for this long in all is worth a name, and a search for its peers. */
#define NOTABLE_WAIT (20 * MILLISECOND)

struct tracker;
struct tracked;

static inline bool object_is_socket(int kind)
{
	return kind == OBJECT_UNIX || kind == OBJECT_TCP || kind == OBJECT_UDP;
}

/* Zeroed at first. */
struct object_table {
	struct strings keys;
	VECTOR(struct object_entry) entries; /* by key */
	int64_t last_number;
	struct map job_slots;
};

void object_table_deinit(struct object_table *table);

/* From now on, this pipe or FIFO is an OBJECT_JOB_SLOTS, whichever source tells of it. */
void object_table_add_job_slots(struct object_table *table, struct object_ref ref,
				struct bytes name);
bool object_table_has_job_slots(const struct object_table *table, struct object_ref ref,
				struct bytes name);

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
