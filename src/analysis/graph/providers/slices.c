/*
 * Edges between the outermost slices of a trace, from their order and nesting, or from the path
 * that the producer declared. docs/reference/traces.md has the rules.
 */
#include "analysis/graph/slice_lanes.h"

/* A thread that paused for less than this part of its last slice was waiting for nobody. */
#define PAUSE_DIVISOR 20

static bool is_declared(const struct slice_lanes *trace, lane_id lane)
{
	return (slice_of_lane(trace, lane)->flags & SLICE_KIND_FLAGS) == SLICE_DECLARED;
}

static int64_t end_of(const struct slice_lanes *trace, lane_id lane)
{
	return lane == NO_ID ? 0 : slice_of_lane(trace, lane)->end_ns;
}

/* The lane before `next` on its thread, if that went straight on to `next`; or else `other`. */
static lane_id prefer_own_thread(const struct slice_lanes *trace, lane_id next, lane_id other)
{
	if (next == NO_ID || next == 0 || other == NO_ID || is_declared(trace, next))
		return other;
	const struct brief_span *own = slice_of_lane(trace, next - 1);
	int64_t pause_ns = slice_of_lane(trace, next)->start_ns - own->end_ns;

	/* Two of one name are a round, and what follows has waited for the slower. */
	if (own->thread != slice_of_lane(trace, next)->thread ||
	    own->flags & (SLICE_SUMMARY | SLICE_STEP) ||
	    trace->labels[own->label].name ==
		    trace->labels[slice_of_lane(trace, other)->label].name)
		return other;
	return pause_ns >= 0 && pause_ns < (own->end_ns - own->start_ns) / PAUSE_DIVISOR ? next - 1
											 : other;
}

static lane_id via_lane(const struct slice_lanes *trace, int64_t time_ns)
{
	/* Between a play's tasks it is the controller that works, and between steps it is ninja. */
	if (trace->has_scheduler)
		return NO_ID;
	if (trace->first_begun != NO_ID)
		return trace->first_begun;
	return end_of(trace, trace->filler) >= time_ns ? trace->filler : NO_ID;
}

static struct edge edge_into(struct slice_lanes *trace, lane_id to, int64_t time_ns)
{
	lane_id declared = slice_lanes_last_declared(trace, time_ns);
	lane_id earlier = prefer_own_thread(trace, to, slice_lanes_last_ended(trace, time_ns));
	lane_id from = end_of(trace, declared) >= end_of(trace, earlier) ? declared : earlier;

	return (struct edge){
		.kind = EDGE_ORDER,
		.from = from,
		.from_ns = min64(end_of(trace, from), time_ns),
		.to = to,
		.to_ns = time_ns,
		.via = via_lane(trace, time_ns),
		.is_indirect = true,
		.is_inferred = from != declared,
	};
}

static void add_edges(struct graph *graph)
{
	graph_add_edge(graph, edge_into(slice_lanes_of(graph), NO_ID, graph->lanes->wall_ns));
}

static void explain_start(struct query *query)
{
	struct slice_lanes *trace = slice_lanes_of(query->graph);
	struct edge crossing = query->crossing;

	if (query->best.evidence != EVIDENCE_NONE || query->lane == trace->filler)
		return;
	if (query_is_via(query))
		crossing.via = trace->filler;
	else
		crossing = edge_into(trace, query->lane, query->time_ns);
	query_offer(query, crossing, 0);
	query_offer(query, slice_edge_now(query, crossing.via), 0);
}

/* The other rules only fill the holes in a declared path. */
static void explain_activity(struct query *query)
{
	struct slice_lanes *trace = slice_lanes_of(query->graph);
	lane_id declared = slice_lanes_last_declared(trace, query->time_ns);

	if (declared == NO_ID || is_declared(trace, query->lane))
		return;
	if (end_of(trace, declared) < query->time_ns)
		query_offer_own(query, EVIDENCE_ACTIVE, end_of(trace, declared));
	else
		query_offer(query, slice_edge_now(query, declared), 0);
}

const struct edge_provider slices_provider = { add_edges, explain_start, explain_activity };
