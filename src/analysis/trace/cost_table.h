/* Adds up nested slices by name, in bounded memory. A zeroed table is empty. */
#pragma once

#include "model/strings.h"

/* A slice that is inside another of its name adds only to `self_ns`. */
struct cost {
	string_id name; /* in its table's `names` */
	uint32_t open_count;
	int64_t count;
	int64_t total_ns;
	int64_t self_ns; /* without the slices of the table that are inside */
	int64_t longest_ns;
	uint32_t longest_unit; /* NO_ID if it is in none */
	uint32_t last_unit;
	int64_t unit_count;
};

struct open_cost {
	string_id name;
	int64_t end_ns;
	int64_t self_ns;
};

struct cost_table {
	struct strings names;
	VECTOR(struct cost) rows; /* by name until it is sorted */
	VECTOR(struct open_cost) open;
	int64_t dropped_count;
	int64_t most_missing_ns; /* from any one row, because rows were dropped */
};

void cost_table_deinit(struct cost_table *table);

/* Slices come in the order of their starts, and each before those inside it. It stays open. */
struct cost *cost_table_add(struct cost_table *table, struct bytes name, int64_t start_ns,
			    int64_t end_ns, uint32_t unit);
/* Closes the slices that have ended by then. */
void cost_table_close(struct cost_table *table, int64_t time_ns);
/* Drops the cheapest rows if there are too many. No slice may be open, and names get new ids. */
void cost_table_prune(struct cost_table *table);
/* Puts the costliest first. Nothing may be added afterwards. */
void cost_table_sort(struct cost_table *table);
