/* Edges from whoever ended a process: nobody was waiting for what its threads were doing then. */
#include <sys/wait.h>

#include "analysis/graph/providers/guess.h"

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
}

const struct edge_provider signals_provider = { add_edges };
