/*
 * Edges from remote commands to those who waited for them here: the task's worker, its ssh, and
 * whatever that started. The way back is the edge from a command's creator, which is the ssh.
 */
#include <math.h>

#include "analysis/graph/thread_lanes.h"

/* From a worker down to the ssh of a jump host, which may have sshpass and a master above it. */
#define MOST_GENERATIONS 6

static void add_edges(struct graph *graph)
{
	const struct process *processes = graph->tree->processes.items;

	vector_for_each(command, &graph->tree->processes) {
		if (!command->is_remote_command || command->parent == NO_ID)
			continue;
		const struct span *task =
			spans_task_of(thread_lanes_of(graph)->spans, command->span);
		process_id caller = task && task->worker != NO_ID ? task->worker : command->parent;

		graph_add_edge(graph, (struct edge){ .kind = EDGE_REMOTE,
						     .from = command->first_thread,
						     .from_ns = command->end_ns,
						     .to = processes[caller].first_thread,
						     .to_ns = command->end_ns });
	}
}

static bool is_remote(const struct query *query, thread_id thread)
{
	return thread != NO_ID && process_is_remote(tree_process_of(query->graph->tree, thread));
}

/* Returns whether `caller` made any call. Its calls follow each other. */
static bool offer_call(struct query *query, thread_id caller)
{
	const struct edge *next =
		graph_next_edge(query->graph, EDGE_REMOTE, caller, query->time_ns);
	const struct edge *last =
		graph_last_edge(query->graph, EDGE_REMOTE, caller, query->time_ns);

	if (next && query_can_reach(query, next->from, query->time_ns))
		query_offer(query,
			    (struct edge){ .kind = EDGE_REMOTE,
					   .from = next->from,
					   .from_ns = query->time_ns,
					   .evidence = EVIDENCE_OVERRIDE },
			    INFINITY);
	/* The reply was on its way. Nothing may lead past the command that sent it. */
	else if (last && last->to_ns < query->time_ns && last->to_ns > query->activity.start_ns &&
		 (query->best.from_ns < last->to_ns || is_remote(query, query->best.from)))
		query->best = (struct edge){ .from = query->lane,
					     .from_ns = last->to_ns,
					     .to = query->lane,
					     .evidence = EVIDENCE_OVERRIDE };
	return next || last;
}

static void explain_activity(struct query *query)
{
	const struct tree *tree = query->graph->tree;
	const struct process *process = tree_process_of(tree, query->lane);

	if (!query->graph->edges[EDGE_REMOTE].count)
		return;
	/* Its parent is here, but what it waits for can only be on its host. */
	if (process_is_remote(process)) {
		if (!is_remote(query, query->best.from))
			query->best = (struct edge){ .from = query->lane, .to = query->lane };
		return;
	}
	for (int i = 0; i < MOST_GENERATIONS && !offer_call(query, process->first_thread) &&
			process->parent != NO_ID;
	     i++)
		process = &tree->processes.items[process->parent];
}

const struct edge_provider remote_calls_provider = { add_edges,
						     .explain_activity = explain_activity };
