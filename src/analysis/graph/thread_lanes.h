/* The lanes of a recording, one for each thread. A lane's id is its thread's. */
#pragma once

#include "analysis/ansible/phases.h"
#include "analysis/graph/query.h"
#include "analysis/graph/thread_calls.h"
#include "analysis/graph/thread_groups.h"
#include "analysis/spans/spans.h"
#include "analysis/waits/requests.h"

/* In a narrowed report: a time for which a process was in a selected span. */
struct stay {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
};

struct thread_lanes {
	struct lanes lanes;
	const struct tree *tree;
	const struct spans *spans;
	const struct phases *phases;
	struct activity *current; /* by thread, at the time that was last asked about */
	struct spill_reader history;
	const struct activity *next_older;
	span_id later_span;    /* of the segment that was attributed last */
	uint32_t *memberships; /* for spans_membership_at() */
	struct thread_groups groups;
	VECTOR(struct stay) stays; /* in order of both their starts and their ends */

	const struct calls *calls;
	const struct requests *requests; /* the caller sets this */
	struct thread_calls nearby_calls;
	struct nearby_call *call;     /* of the activity that was last asked for, or NULL */
	struct spill *followed_waits; /* see struct waits */
};

/* The timeline must be finished. */
void thread_lanes_init(struct thread_lanes *threads, const struct timeline *timeline,
		       const struct spans *spans, const struct phases *phases,
		       const struct calls *calls, int64_t wall_ns, struct spill *followed_waits);
void thread_lanes_deinit(struct thread_lanes *threads);

static inline struct thread_lanes *thread_lanes_of(const struct graph *graph)
{
	return CONTAINER_OF(graph->lanes, struct thread_lanes, lanes);
}

/* What any thread was doing at the time of the query. */
static inline struct activity thread_activity(const struct query *query, thread_id thread)
{
	const struct thread_lanes *threads = thread_lanes_of(query->graph);
	struct activity activity = threads->current[thread];

	if (threads->nearby_calls.by_thread.count)
		thread_calls_refine(&threads->nearby_calls, &activity, query->time_ns);
	return activity;
}

/* The call that the query's own activity was blocked in, or NULL. */
static inline const struct call_record *thread_call(const struct query *query)
{
	const struct nearby_call *call = thread_lanes_of(query->graph)->call;

	return call ? &call->record : NULL;
}

/* Who was at the far end of a call's object at about `time_ns`, or held it during the call. */
struct peer_list thread_peers(const struct thread_lanes *threads, const struct call_record *call,
			      int64_t time_ns);

static inline struct thread_group thread_group(const struct query *query,
					       enum thread_group_kind kind, uint64_t id)
{
	return thread_groups_at(&thread_lanes_of(query->graph)->groups, kind, id, query->time_ns);
}
