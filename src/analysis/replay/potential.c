#include "analysis/replay/potential.h"

#include "analysis/replay/replay.h"
#include "base/containers/heap.h"
#include "base/units.h"

/* The replays for single steps visit one node for so much of the job's wall time, within limits. */
#define WALL_PER_VISIT (20 * MICROSECOND)
#define FEWEST_VISITS 200000
#define MOST_VISITS 2000000

static bool is_recorded(const struct link *link)
{
	return link->kind != LINK_POSSIBLE;
}

/* Each node comes after those that link to it. Those in a cycle are left out. */
static size_t sort_nodes(const struct replay_graph *graph, node_id *order)
{
	AUTO_FREE uint32_t *awaited = xcalloc(graph->nodes.count, sizeof(*awaited));
	size_t count = 0;

	for (uint32_t i = 0; i < graph->first_links[graph->nodes.count]; i++)
		awaited[graph->links[i].to] += is_recorded(&graph->links[i]);
	for (node_id id = 0; id < graph->nodes.count; id++)
		if (!awaited[id])
			order[count++] = id;
	for (size_t i = 0; i < count; i++)
		replay_graph_for_each_link(link, graph, order[i])
			if (is_recorded(link) && !--awaited[link->to])
				order[count++] = link->to;
	return count;
}

/* How much later a node could start, and yet end when it did. */
static int64_t give_of(const struct node *node)
{
	int64_t own_ns = add_known(node->cpu_ns, node->blocked_ns);

	return node->is_waiting ? max64(node->end_ns - node->start_ns - own_ns, 0) : 0;
}

static void find_slack(struct steps *steps, const struct replay_graph *graph)
{
	const struct node *nodes = graph->nodes.items;
	AUTO_FREE node_id *order = xcalloc(graph->nodes.count, sizeof(*order));
	AUTO_FREE int64_t *slack_ns = xcalloc(graph->nodes.count, sizeof(*slack_ns));

	for (size_t i = sort_nodes(graph, order); i--;) {
		const struct node *node = &nodes[order[i]];
		int64_t least_ns = max64(graph->recorded_ns - node->end_ns, 0);

		replay_graph_for_each_link(link, graph, order[i]) {
			const struct node *next = &nodes[link->to];

			if (is_recorded(link))
				least_ns = min64(
					least_ns,
					add_known(add_known(slack_ns[link->to], give_of(next)),
						  max64(next->start_ns - node->end_ns, 0)));
		}
		slack_ns[order[i]] = least_ns;
		if (node->role == NODE_LAST)
			steps_at(steps, node->other)->slack_ns = least_ns;
	}
	if (!steps->groups.count)
		steps->all.items->slack_ns = 0;
}

/* The most that it can gain is its length if it held the job up, or else the room that it frees. */
static int64_t rough_potential(const struct replay_graph *graph, const struct step *step)
{
	const struct steps *steps = graph->steps;
	int64_t slots = step->group == NO_ID ? 1 : step_pool_of(steps, step)->slots;
	int64_t length_ns = step_length_ns(step);

	if (step->waited_for == STEP_WAIT_SLOT)
		return min64(max64(length_ns / slots, step->cpu_ns / graph->cores), length_ns);
	return step->slack_ns < MILLISECOND ? length_ns : 0;
}

static void replay_without_each(struct steps *steps, const struct replay_graph *graph,
				const struct tree *tree)
{
	size_t visits =
		(size_t)clamp64(graph->recorded_ns / WALL_PER_VISIT, FEWEST_VISITS, MOST_VISITS);
	size_t replays = visits / graph->nodes.count;
	heap likeliest = { 0 }; /* the least likely first */

	vector_for_each(step, &steps->all) {
		step->potential_ns = rough_potential(graph, step);
		step->potential_is_rough = true;
		heap_push(&likeliest,
			  (double)step->potential_ns + (double)step_length_ns(step) / 16,
			  steps_id(steps, step));
		if (likeliest.count > replays)
			heap_pop(&likeliest);
	}
	vector_for_each(entry, &likeliest) {
		AUTO(scenario_deinit) struct scenario scenario = { 0 };
		struct step *step = steps_at(steps, entry->id);

		scenario_scale_step(&scenario, graph, tree, step, 0);
		step->potential_ns =
			min64(replay_saving_ns(graph, &scenario), step_length_ns(step));
		step->potential_is_rough = false;
	}
	vector_deinit(&likeliest);
}

void potential_find(struct steps *steps, const struct replay_graph *graph, const struct tree *tree)
{
	if (graph->last == NO_ID)
		return;
	find_slack(steps, graph);
	if (replay_is_usable(graph))
		replay_without_each(steps, graph, tree);
}

int64_t bounds_wall_on(const struct replay_graph *graph, int64_t cores)
{
	return replay_predict(graph, &(struct scenario){ cores, .least_jobs = cores });
}

struct bounds bounds_find(const struct replay_graph *graph)
{
	struct bounds bounds = { 2 * graph->cores, bounds_wall_on(graph, 2 * graph->cores) };

	bounds.least_ns = min64(bounds_wall_on(graph, MOST_CORES), bounds.with_more_ns);
	return bounds;
}
