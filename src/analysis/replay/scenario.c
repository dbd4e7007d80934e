#include "analysis/replay/scenario.h"

void scenario_deinit(struct scenario *scenario)
{
	free(scenario->factors);
}

struct factors *scenario_factors(struct scenario *scenario, const struct replay_graph *graph)
{
	if (scenario->factors)
		return scenario->factors;
	scenario->factors = xreallocarray(NULL, graph->nodes.count, sizeof(*scenario->factors));
	for (size_t i = 0; i < graph->nodes.count; i++)
		scenario->factors[i] = (struct factors){ 1, 1 };
	return scenario->factors;
}

static void scale_node(struct factors *own, struct factors factors, float share)
{
	own->cpu *= 1 - share * (1 - factors.cpu);
	own->blocked *= 1 - share * (1 - factors.blocked);
}

static void scale_own(struct scenario *scenario, const struct replay_graph *graph,
		      process_id process, int64_t start_ns, int64_t end_ns, struct factors factors)
{
	struct factors *all = scenario_factors(scenario, graph);

	replay_graph_for_each_node_in(id, graph, process, start_ns, end_ns) {
		const struct node *node = &graph->nodes.items[id];
		float share = (float)ratio(node_overlap_ns(node, start_ns, end_ns),
					   node->end_ns - node->start_ns);

		scale_node(&all[scenario_doer_of(graph, id)], factors, share);
	}
}

void scenario_scale(struct scenario *scenario, const struct replay_graph *graph, process_id process,
		    int64_t start_ns, int64_t end_ns, struct factors factors)
{
	scale_own(scenario, graph, process, start_ns, end_ns, factors);
	if (!requests_share(graph->requests, graph->tree, process))
		return;
	requests_for_each_in(request, graph->requests, start_ns, end_ns)
		if (request->daemon == graph->tree->processes.items[process].daemon)
			scale_own(scenario, graph, request->client,
				  max64(request->start_ns, start_ns),
				  min64(request->end_ns, end_ns), factors);
}

/* A daemon's work is in its clients' nodes. They gain by the chosen processes' share of it. */
static void scale_requests(struct scenario *scenario, const struct replay_graph *graph,
			   const bool *is_chosen, float factor)
{
	const struct tree *tree = graph->tree;
	AUTO_FREE struct {
		int64_t chosen_ns, whole_ns;
	} *shares = xcalloc(tree->processes.count, sizeof(*shares));

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];
		int64_t cpu_ns = max64(process->own.cpu_ns, 1);

		if (!requests_share(graph->requests, tree, id))
			continue;
		shares[process->daemon].whole_ns =
			add_known(shares[process->daemon].whole_ns, cpu_ns);
		if (is_chosen[id])
			shares[process->daemon].chosen_ns =
				add_known(shares[process->daemon].chosen_ns, cpu_ns);
	}
	vector_for_each(request, &graph->requests->all) {
		float own = 1 - (1 - factor) * (float)ratio(shares[request->daemon].chosen_ns,
							    shares[request->daemon].whole_ns);

		if (!is_chosen[request->client])
			scale_own(scenario, graph, request->client, request->start_ns,
				  request->end_ns, (struct factors){ own, own });
	}
}

void scenario_scale_trees(struct scenario *scenario, const struct replay_graph *graph,
			  const struct tree *tree, bool *is_chosen, float factor)
{
	for (process_id id = 0; id < tree->processes.count; id++) {
		process_id parent = tree->processes.items[id].parent;

		is_chosen[id] |= parent != NO_ID &&
				 (is_chosen[parent] ||
				  is_chosen[requests_caller_of(graph->requests, tree, id)]);
		if (is_chosen[id])
			scale_own(scenario, graph, id, 0, INT64_MAX,
				  (struct factors){ factor, factor });
	}
	if (graph->requests->all.count)
		scale_requests(scenario, graph, is_chosen, factor);
}

void scenario_scale_step(struct scenario *scenario, const struct replay_graph *graph,
			 const struct tree *tree, const struct step *step, float factor)
{
	AUTO_FREE bool *is_chosen = xcalloc(tree->processes.count, sizeof(bool));

	for (process_id id = step->process; id <= step->last_process; id++)
		is_chosen[id] = steps_at(graph->steps, graph->steps->by_process[id]) == step;
	if (step_is_in_suite(graph->steps, step)) {
		scenario_scale(scenario, graph, step->process, step->start_ns, step->end_ns,
			       (struct factors){ factor, factor });
		vector_for_each(child, &tree->processes)
			is_chosen[child - tree->processes.items] =
				child->parent == step->process &&
				child->start_ns >= step->start_ns && child->start_ns < step->end_ns;
	}
	scenario_scale_trees(scenario, graph, tree, is_chosen, factor);
}

int64_t scenario_slots(const struct scenario *scenario, const struct steps *steps,
		       const struct pool *pool)
{
	if (scenario->pool)
		return pool == scenario->pool ? scenario->jobs : pool->slots;
	if (!pool->is_main)
		return pool->slots;
	if (pool_first_group(steps, pool)->is_playbook)
		return scenario->forks ?: pool->slots;
	return scenario->jobs ?: max64(pool->slots, scenario->least_jobs);
}
