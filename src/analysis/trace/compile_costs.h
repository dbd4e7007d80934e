/* Where a compiler's time went: to which units, headers, templates and functions. */
#pragma once

#include "analysis/trace/cost_table.h"
#include "base/containers/keyed_vector.h"
#include "model/event.h"

struct report;

enum cost_kind {
	COST_HEADERS,
	COST_TEMPLATES,
	COST_TEMPLATE_SETS,
	COST_FUNCTIONS,
	COST_FUNCTION_SETS,
	COST_KIND_COUNT
};

struct compiled_unit {
	string_id name; /* in `unit_names` */
	int64_t total_ns;
	int64_t front_end_ns; /* these are UNKNOWN if it has no such slice */
	int64_t back_end_ns;
};

/* A header, as it was reached through one series of others. */
struct include_chain {
	string_id header;
	uint32_t includer; /* a chain, or NO_ID for the unit's own file */
	int64_t count;
	int64_t total_ns;
};

struct compile_costs {
	struct cost_table tables[COST_KIND_COUNT];
	struct strings unit_names;
	VECTOR(struct compiled_unit) units;
	KEYED_VECTOR(struct include_chain) chains;

	/* These are made at the end. */
	struct compiled_unit sum;
	VECTOR(struct compiled_unit) slowest_units;
	VECTOR(struct include_chain) ranked_chains; /* by header, and then the costliest first */

	/* While reading. */
	track_id track;
	uint32_t unit;
	int64_t phase_end_ns;
	VECTOR(uint32_t) open_chains; /* one for each open header; NO_ID if it was dropped */
	int64_t dropped_chain_count;
	struct buffer scratch;
};

struct compile_costs *compile_costs_create(void);
void compile_costs_destroy(struct compile_costs *costs);

/* For an EVENT_SLICE that has a role. */
void compile_costs_add(struct compile_costs *costs, const struct event *event);
/* Ranks everything, and gives `report` the gap for what was dropped. */
void compile_costs_finish(struct compile_costs *costs, struct report *report);

/* Its `data` is NULL for NO_ID. */
struct bytes compile_costs_unit_name(const struct compile_costs *costs, uint32_t unit);
/* The chain of that rank among those of a header, or NULL. */
const struct include_chain *compile_costs_chain(const struct compile_costs *costs, string_id header,
						size_t rank);
/* Appends the headers that a chain passes through, outermost first, as a list. */
void compile_costs_append_includers(const struct compile_costs *costs,
				    const struct include_chain *chain, struct buffer *list);
