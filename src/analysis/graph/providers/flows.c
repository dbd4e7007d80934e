/* Edges that a trace states with flow events. docs/reference/traces.md has the rules. */
#include "analysis/graph/slice_lanes.h"
#include "base/containers/sorted.h"

/* A flow looks this far outward for its slice, so that deep nesting takes linear time. */
#define FARTHEST_SLICE 256

static int by_thread_and_start(const void *left, const void *right)
{
	const struct brief_span *a = left, *b = right;

	return compare64(a->thread, b->thread) ?: compare64(a->start_ns, b->start_ns);
}

/* How many slices are of an earlier thread, or of this one and began by then. */
static uint32_t count_begun(const struct slice_lanes *trace, thread_id thread, int64_t time_ns)
{
	struct brief_span key = { time_ns, .thread = thread };

	return (uint32_t)sorted_count_below(trace->slices,
					    trace->outermost.items[trace->lanes.count], sizeof(key),
					    &key, by_thread_and_start, true);
}

/* A moment of a thread. */
struct place {
	uint32_t slice;	       /* the innermost, or NO_ID */
	int64_t idle_since_ns; /* when a slice last began or ended there */
};

/* Given that `last` is the last slice to have begun. One that ends just then still counts. */
static struct place place_after(const struct slice_lanes *trace, uint32_t last, thread_id thread,
				int64_t time_ns)
{
	struct place place = { NO_ID };

	for (int steps = 0;
	     last != NO_ID && trace->slices[last].thread == thread && steps < FARTHEST_SLICE;
	     last = trace->slices[last].parent, steps++) {
		const struct brief_span *slice = &trace->slices[last];

		if (slice->end_ns >= time_ns && slice->start_ns < slice->end_ns)
			return (struct place){ last, max64(place.idle_since_ns, slice->start_ns) };
		place.idle_since_ns =
			slice->start_ns < slice->end_ns ? slice->end_ns : place.idle_since_ns;
	}
	return place;
}

static struct place place_at(const struct slice_lanes *trace, thread_id thread, int64_t time_ns)
{
	return place_after(trace, count_begun(trace, thread, time_ns) - 1, thread, time_ns);
}

static int by_index(const void *left, const void *right)
{
	return compare64(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* NO_ID unless the slice is in a lane that the path may take. */
static lane_id lane_of(const struct slice_lanes *trace, uint32_t slice)
{
	if (slice >= trace->outermost.items[trace->lanes.count])
		return NO_ID;
	lane_id lane = (lane_id)sorted_upper_bound(&trace->outermost, &slice, by_index) - 1;

	return lane == trace->wrapper || slice_of_lane(trace, lane)->flags & SLICE_KIND_FLAGS
		       ? NO_ID
		       : lane;
}

/* The slice that a flow arrives in, or NO_ID. */
static uint32_t receiver_of(const struct slice_lanes *trace, const struct flow *flow)
{
	if (!flow->is_for_next)
		return place_at(trace, flow->receiver, flow->received_ns).slice;
	uint32_t next = count_begun(trace, flow->receiver, flow->received_ns - 1);

	return lane_of(trace, next) != NO_ID && trace->slices[next].thread == flow->receiver
		       ? next
		       : NO_ID;
}

/*
 * Sets when the receiver went on: as the outermost slice began that is younger than the flow, or
 * else as the flow arrived. Returns since when its thread had been idle by then.
 */
static int64_t set_arrival(const struct slice_lanes *trace, const struct flow *flow, uint32_t slice,
			   struct edge *edge)
{
	const struct brief_span *slices = trace->slices;

	if (slices[slice].start_ns < flow->sent_ns) {
		edge->to_ns = flow->received_ns;
		return place_at(trace, flow->receiver, edge->to_ns).idle_since_ns;
	}
	for (int steps = 0; slices[slice].parent != NO_ID && steps < FARTHEST_SLICE &&
			    slices[slices[slice].parent].start_ns >= flow->sent_ns;
	     steps++)
		slice = slices[slice].parent;
	edge->to_ns = slices[slice].start_ns;
	/* What ends just as it begins has ended. */
	return place_after(trace, slice - 1, flow->receiver, add_known(edge->to_ns, 1))
		.idle_since_ns;
}

/* Stored edges have no evidence, since it is this provider that offers them. */
static void add_flow(struct graph *graph, const struct flow *flow)
{
	const struct slice_lanes *trace = slice_lanes_of(graph);
	uint32_t receiver = receiver_of(trace, flow);
	struct edge edge = { .kind = EDGE_FLOW, .to = lane_of(trace, receiver) };

	if (edge.to == NO_ID)
		return;
	int64_t idle_since_ns = set_arrival(trace, flow, receiver, &edge);
	uint32_t sender = place_at(trace, flow->sender, min64(flow->sent_ns, edge.to_ns - 1)).slice;

	edge.from = lane_of(trace, sender);
	if (edge.from == NO_ID || edge.from == edge.to)
		return;
	edge.from_ns = min64(trace->slices[sender].end_ns, edge.to_ns);
	/* A thread that still had other work was held up by that, and not by the sender. */
	if (idle_since_ns > flow->sent_ns) {
		if (edge.to_ns > slice_of_lane(trace, edge.to)->start_ns || !edge.to)
			return;
		edge.from = edge.to - 1;
		edge.from_ns = min64(slice_of_lane(trace, edge.from)->end_ns, edge.to_ns);
		edge.is_inferred = true;
	}
	graph_add_edge(graph, edge);
}

static void add_edges(struct graph *graph)
{
	const struct slice_lanes *trace = slice_lanes_of(graph);

	for (size_t i = 0; i < trace->flow_count && !trace->declared.count; i++)
		add_flow(graph, &trace->flows[i]);
}

/* Of those that were the last to arrive, if not before `floor_ns`, the last to leave; or NULL. */
static const struct edge *latest_flow(const struct query *query, int64_t floor_ns)
{
	const struct edge *best =
		graph_last_edge(query->graph, EDGE_FLOW, query->lane, query->time_ns);

	if (!best || best->to_ns < floor_ns || query_is_via(query))
		return NULL;
	for (const struct edge *last = best, *edge = graph_next_edge(query->graph, EDGE_FLOW,
								     best->to, best->to_ns);
	     edge < last; edge++)
		if (edge->from_ns > best->from_ns ||
		    (edge->from_ns == best->from_ns && best->is_inferred))
			best = edge;
	return best;
}

static void cross(struct query *query, struct edge edge, lane_id via)
{
	edge.via = via;
	edge.is_indirect = true;
	query_offer(query, edge, 0);
	if (via != query->lane)
		query_offer(query, slice_edge_now(query, via), 0);
}

static void explain_start(struct query *query)
{
	const struct edge *edge = latest_flow(query, query->time_ns);

	if (edge &&
	    edge->from_ns > slice_of_lane(slice_lanes_of(query->graph), edge->from)->start_ns)
		cross(query, *edge, slice_lanes_of(query->graph)->filler);
}

/* Until the sender is reached, the time is the receiver's own. */
static void explain_activity(struct query *query)
{
	const struct edge *edge = latest_flow(query, query->activity.start_ns + 1);

	if (edge && query_can_reach(query, edge->from, edge->from_ns))
		cross(query, *edge, query->lane);
}

const struct edge_provider flows_provider = { add_edges, explain_start, explain_activity };
