/* Functions ranked by their samples: overall, and within each command, span and task. */
#pragma once

#include "analysis/profile/call_tree.h"
#include "analysis/spans/groups.h"

struct hotspot {
	uint32_t group;
	function_id function;
	uint32_t depth; /* of one place where it was found */
	struct weight self;
	struct weight total; /* a function that recurses counts once in a stack */
};

struct hot_group {
	uint32_t id;
	struct weight weight;
	size_t first, count; /* its rows, which have the greatest `self` first */
};

struct hot_table {
	VECTOR(struct hot_group) groups; /* the heaviest first */
	VECTOR(struct hotspot) rows;
};

/* All but the first are of the main sampled event, and keep only the top of each group. */
enum hot_grouping {
	HOT_BY_SAMPLED, /* this alone has thread names among its functions */
	HOT_BY_COMMAND,
	HOT_BY_SPAN, /* without the spans below it; see hotspots_by_span() */
	HOT_BY_TASK,
	HOT_BY_CGROUP,
	HOT_GROUPING_COUNT
};

struct hotspots {
	struct hot_table by[HOT_GROUPING_COUNT];
	struct hot_table by_event; /* HOT_BY_SAMPLED before events were joined, if any were */
	int64_t sampled_cpu_ns;
	int64_t unsampled_cpu_ns; /* that was accounted */
	int64_t missed_cpu_ns;	  /* of processes with no sample at all */
	int64_t missed_count;
};

/* What samples can be grouped by. */
struct sample_context {
	const struct tree *tree;   /* after ranking_init() */
	const struct spans *spans; /* this and the next may both be NULL */
	const struct groups *groups;
	bool has_cgroups;
};

/* Also joins the profile's events. `cpu_ns` is what the accounts give, and may be UNKNOWN. */
void hotspots_init(struct hotspots *hotspots, struct profile *profile,
		   struct sample_context context, int64_t cpu_ns);
void hotspots_deinit(struct hotspots *hotspots);

/*
 * Spans may be many, and most outputs want few of them, so this table is made only on request. It
 * leaves out those whose period is under `least_period`.
 */
struct hot_table hotspots_by_span(const struct profile *profile, struct sample_context context,
				  int64_t least_period);
void hot_table_deinit(struct hot_table *table);

/* Its groups are the profile's `events`. */
const struct hot_table *hotspots_by_event(const struct hotspots *hotspots);

/* For qsort(). */
int hotspot_by_falling_total(const void *left, const void *right);
