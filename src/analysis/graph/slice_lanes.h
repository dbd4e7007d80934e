/*
 * The lanes of a trace, one for each outermost slice. An activity lasts for as long as one slice is
 * the innermost there. A lane's id is its rank among the outermost, in the order of the slices.
 */
#pragma once

#include "analysis/graph/query.h"
#include "analysis/trace/slices.h"

/* The flags that decide whether an outermost slice can be on the path. */
#define SLICE_KIND_FLAGS (SLICE_ASYNC | SLICE_SUMMARY | SLICE_ON_PATH)
#define SLICE_DECLARED (SLICE_SUMMARY | SLICE_ON_PATH)

typedef VECTOR(lane_id) lane_list;

struct slice_lanes {
	struct lanes lanes;
	const struct brief_span *slices;
	const struct slice_label *labels;
	const struct flow *flows;
	size_t flow_count;
	VECTOR(uint32_t) outermost; /* by lane, and then the number of slices */

	/* The latest activity that was asked for. */
	lane_id lane;
	uint32_t innermost;
	uint32_t last_begun;
	VECTOR(uint32_t) ended; /* the slices from `last_begun` out to inside `innermost` */

	/* These have the last to end last, and lose lanes as the time passes them. */
	lane_list candidates; /* that had ended */
	lane_list declared;   /* that the producer put on the path, and had begun */
	lane_id first_begun;  /* of the candidates that ended later; or NO_ID */
	bool has_scheduler;

	/* These may be NO_ID. */
	lane_id wrapper; /* is around the work of the other threads, and is no candidate */
	lane_id filler;	 /* that, if it has slices of its own: it has the time that no other does */
};

/* The caller sets `lanes.attribute`. */
void slice_lanes_init(struct slice_lanes *trace, const struct slices *slices, int64_t wall_ns);
void slice_lanes_deinit(struct slice_lanes *trace);

static inline struct slice_lanes *slice_lanes_of(const struct graph *graph)
{
	return CONTAINER_OF(graph->lanes, struct slice_lanes, lanes);
}

static inline const struct brief_span *slice_of_lane(const struct slice_lanes *trace, lane_id lane)
{
	return &trace->slices[trace->outermost.items[lane]];
}

/* An edge that leads straight to another lane, or to none. */
static inline struct edge slice_edge_now(const struct query *query, lane_id from)
{
	return (struct edge){ .kind = EDGE_ORDER,
			      .from = from,
			      .from_ns = query->time_ns,
			      .evidence = EVIDENCE_ACTIVE };
}

/* Each of these gives NO_ID if there is none. */

/* The candidate that only wraps the others. */
lane_id slice_lanes_find_wrapper(const struct slice_lanes *trace);
/* The candidate that ended last by `time_ns`. It also brings `first_begun` to that time. */
lane_id slice_lanes_last_ended(struct slice_lanes *trace, int64_t time_ns);
/* Of the declared lanes that began before `time_ns`, the last to end. */
lane_id slice_lanes_last_declared(struct slice_lanes *trace, int64_t time_ns);
