#include "analysis/graph/graph.h"

#define LIST_PROVIDER(name, kind) { &name##_provider, kind },

static const struct {
	const struct edge_provider *provider;
	enum lanes_kind kind;
} all_providers[] = { EDGE_PROVIDERS(LIST_PROVIDER) };

static int by_arrival(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	if (a->to != b->to)
		return compare64(a->to, b->to);
	return compare64(a->to_ns, b->to_ns) ?: compare64(a->from, b->from);
}

void graph_init(struct graph *graph, const struct tree *tree, struct lanes *lanes)
{
	*graph = (struct graph){ .tree = tree, .lanes = lanes };
	for (size_t i = 0; i < ARRAY_SIZE(all_providers); i++)
		if (all_providers[i].kind == lanes->kind)
			vector_push(&graph->providers, *all_providers[i].provider);
	vector_for_each(provider, &graph->providers)
		if (provider->add_edges)
			provider->add_edges(graph);
	for (int kind = 0; kind < EDGE_KIND_COUNT; kind++)
		vector_sort(&graph->edges[kind], by_arrival);
}

void graph_deinit(struct graph *graph)
{
	vector_deinit(&graph->providers);
	for (int kind = 0; kind < EDGE_KIND_COUNT; kind++)
		vector_deinit(&graph->edges[kind]);
}

void graph_add_edge(struct graph *graph, struct edge edge)
{
	if (edge.to == NO_ID) {
		graph->end = edge;
		return;
	}
	vector_push(&graph->edges[edge.kind], edge);
	if (edge.to_ns == graph->lanes->life_of(graph->lanes, edge.to).start_ns)
		graph->start_kinds |= 1u << edge.kind;
	else if (edge.evidence != EVIDENCE_NONE)
		graph->activity_kinds |= 1u << edge.kind;
}

/* How many edges of a kind sort before those into `lane` at `time_ns`. */
static size_t count_before(const struct graph *graph, enum edge_kind kind, lane_id lane,
			   int64_t time_ns)
{
	size_t low = 0, high = graph->edges[kind].count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct edge *edge = &graph->edges[kind].items[middle];

		if (edge->to < lane || (edge->to == lane && edge->to_ns < time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct edge *edge_into(const struct graph *graph, enum edge_kind kind, lane_id lane,
				    size_t index)
{
	if (index >= graph->edges[kind].count || graph->edges[kind].items[index].to != lane)
		return NULL;
	return &graph->edges[kind].items[index];
}

const struct edge *graph_next_edge(const struct graph *graph, enum edge_kind kind, lane_id lane,
				   int64_t time_ns)
{
	return edge_into(graph, kind, lane, count_before(graph, kind, lane, time_ns));
}

const struct edge *graph_last_edge(const struct graph *graph, enum edge_kind kind, lane_id lane,
				   int64_t time_ns)
{
	return edge_into(graph, kind, lane,
			 count_before(graph, kind, lane, add_known(time_ns, 1)) - 1);
}
