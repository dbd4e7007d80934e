#include "analysis/graph/query.h"

void query_init(struct query *query, const struct graph *graph)
{
	*query = (struct query){
		.graph = graph,
		.lane = graph->end.via,
		.time_ns = graph->end.to_ns,
		.crossing = graph->end,
		.is_asked = xcalloc(graph->lanes->count, sizeof(bool)),
	};
}

void query_deinit(struct query *query)
{
	free(query->is_asked);
	vector_deinit(&query->asked);
}

bool query_is_via(const struct query *query)
{
	const struct lanes *lanes = query->graph->lanes;

	return query->lane == NO_ID || (query->crossing.via != NO_ID &&
					lanes->are_one(lanes, query->lane, query->crossing.via));
}

bool query_can_reach(const struct query *query, lane_id lane, int64_t time_ns)
{
	const struct lanes *lanes = query->graph->lanes;

	return lane != NO_ID && lane != query->lane && time_ns > query->activity.start_ns &&
	       time_ns <= query->time_ns && time_ns > lanes->life_of(lanes, lane).start_ns &&
	       !(time_ns == query->time_ns && query->is_asked[lane]);
}

void query_offer(struct query *query, struct edge edge, double weight)
{
	edge.to = query->lane;
	edge.to_ns = query->time_ns;
	if (edge.is_indirect) {
		query->crossing = edge;
	} else if (query_would_take(query, edge.evidence, edge.from_ns, weight)) {
		query->best = edge;
		query->best_weight = weight;
	}
}

void query_insist(struct query *query, struct edge edge)
{
	if (query_can_reach(query, edge.from, edge.from_ns))
		query_offer(query, edge, 0);
	else
		query_offer_own(query, edge.evidence, 0);
}

void query_offer_own(struct query *query, enum evidence evidence, int64_t floor_ns)
{
	query_offer(query,
		    (struct edge){ .from = query->lane, .from_ns = floor_ns, .evidence = evidence },
		    0);
}

struct edge query_explain_start(struct query *query)
{
	const struct graph *graph = query->graph;
	int64_t start_ns = graph->lanes->life_of(graph->lanes, query->lane).start_ns;

	query->best = (struct edge){ .from = NO_ID, .to = query->lane, .is_inferred = true };
	for (uint32_t kinds = graph->start_kinds; kinds; kinds &= kinds - 1) {
		const struct edge *edge =
			graph_next_edge(graph, __builtin_ctz(kinds), query->lane, start_ns);

		if (edge && edge->to_ns == start_ns)
			query_offer(query, *edge, 0);
	}
	vector_for_each(provider, &graph->providers)
		if (provider->explain_start)
			provider->explain_start(query);
	return query->best;
}

static void mark_asked(struct query *query)
{
	while (query->asked_ns != query->time_ns && query->asked.count)
		query->is_asked[query->asked.items[--query->asked.count]] = false;
	query->asked_ns = query->time_ns;
	query->is_asked[query->lane] = true;
	vector_push(&query->asked, query->lane);
}

struct edge query_explain_activity(struct query *query)
{
	const struct graph *graph = query->graph;

	mark_asked(query);
	query->activity = graph->lanes->activity_at(graph->lanes, query->lane, query->time_ns);
	query->best = (struct edge){ .from = query->lane, .to = query->lane };
	for (uint32_t kinds = graph->activity_kinds; kinds; kinds &= kinds - 1) {
		const struct edge *edge =
			graph_last_edge(graph, __builtin_ctz(kinds), query->lane, query->time_ns);

		if (edge && query_can_reach(query, edge->from, edge->from_ns))
			query_offer(query, *edge, 0);
	}
	vector_for_each(provider, &graph->providers)
		if (provider->explain_activity)
			provider->explain_activity(query);
	return query->best;
}
