/* The lanes of a recording, one for each thread. A lane's id is its thread's. */
#pragma once

#include "analysis/graph/query.h"
#include "analysis/graph/thread_groups.h"
#include "analysis/spans/spans.h"

struct thread_lanes {
	struct lanes lanes;
	const struct tree *tree;
	const struct spans *spans;
	struct timeline *timeline;
	struct spill_reader history;
	const struct activity *next_older;
	uint32_t *memberships; /* for spans_membership_at() */
	struct thread_groups groups;
};

/* It rewinds the timeline as it goes, so that is of no use afterwards. */
void thread_lanes_init(struct thread_lanes *threads, struct timeline *timeline,
		       const struct spans *spans, int64_t wall_ns);
void thread_lanes_deinit(struct thread_lanes *threads);

static inline struct thread_lanes *thread_lanes_of(const struct graph *graph)
{
	return CONTAINER_OF(graph->lanes, struct thread_lanes, lanes);
}

/* What any thread was doing at the time of the query. */
static inline const struct activity *thread_activity(const struct query *query, thread_id thread)
{
	return &thread_lanes_of(query->graph)->timeline->lanes.items[thread].current;
}

static inline struct thread_group thread_group(const struct query *query,
					       enum thread_group_kind kind, uint64_t id)
{
	return thread_groups_at(&thread_lanes_of(query->graph)->groups, kind, id, query->time_ns);
}
