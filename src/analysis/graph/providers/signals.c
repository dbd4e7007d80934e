/*
 * Edges from the senders of signals. Where one ended a process, nobody was waiting for what its
 * threads were doing then. Any other signal explains a wait that it cut short.
 */
#include <sys/wait.h>

#include "analysis/graph/providers/guess.h"

#define MOST_GENERATIONS 3

/* If it handled the signal, or lingered, that may not be why it ended. */
static bool died_of_signal(const struct process *process)
{
	return is_known(process->status) && WIFSIGNALED((int)process->status) &&
	       is_known(process->exit_ns) &&
	       process->exit_ns - process->killed_ns <= LONGEST_REACTION;
}

static void add_edge(struct graph *graph, thread_id to, struct edge edge)
{
	edge.to = to;
	edge.to_ns = edge.from_ns;
	if (edge.from != NO_ID && edge.to_ns > graph->tree->threads.items[to].start_ns)
		graph_add_edge(graph, edge);
}

static void add_edges(struct graph *graph)
{
	for (thread_id id = 0; id < graph->tree->threads.count; id++) {
		const struct process *process = tree_process_of(graph->tree, id);

		add_edge(graph, id,
			 (struct edge){ .kind = EDGE_SIGNAL,
					.from = process->killer,
					.from_ns = process->killed_ns,
					.evidence = EVIDENCE_SIGNAL,
					.is_inferred = !died_of_signal(process) });
		add_edge(graph, id,
			 (struct edge){ .kind = EDGE_GROUP_EXIT,
					.from = process->ender,
					.from_ns = process->ending_ns,
					.evidence = EVIDENCE_EXIT });
	}
	vector_for_each(signal, &graph->tree->signals)
		add_edge(graph, signal->target,
			 (struct edge){ .kind = EDGE_NOTICE,
					.from = signal->sender,
					.from_ns = signal->time_ns,
					.is_inferred = true });
}

static void offer_notice(struct query *query)
{
	thread_id first = tree_process_of(query->graph->tree, query->lane)->first_thread;
	const struct edge *last = graph_last_edge(query->graph, EDGE_NOTICE, first, query->time_ns);
	int64_t longest_ns =
		query->activity.state == STATE_MIXED ? LONGEST_REACTION : PROMPT_REACTION;

	if (!last || query->activity.end_ns - last->from_ns > longest_ns ||
	    !query_can_reach(query, last->from, last->from_ns))
		return;
	struct edge edge = *last;

	edge.evidence = EVIDENCE_AWAITED;
	query_offer(query, edge, 0);
}

/* A server that is told to end passes that on to its idle children, by whatever means it likes. */
static void offer_ancestors_killer(struct query *query)
{
	const struct tree *tree = query->graph->tree;
	const struct process *process = tree_process_of(tree, query->lane);

	for (int i = 0; i < MOST_GENERATIONS && process->parent != NO_ID; i++) {
		process = &tree->processes.items[process->parent];
		if (query->activity.end_ns - process->killed_ns <= LONGEST_REACTION &&
		    query_can_reach(query, process->killer, process->killed_ns))
			query_offer(query,
				    (struct edge){ .kind = EDGE_SIGNAL,
						   .from = process->killer,
						   .from_ns = process->killed_ns,
						   .evidence = EVIDENCE_AWAITED,
						   .is_inferred = true },
				    0);
	}
}

static void explain_activity(struct query *query)
{
	if (query->activity.waking != WAKING_UNSEEN || query->activity.reason == WAIT_CHILD ||
	    !guess_is_unexplained_wait(query))
		return;
	offer_notice(query);
	offer_ancestors_killer(query);
}

const struct edge_provider signals_provider = { add_edges, .explain_activity = explain_activity };
