/* Edges from children to the threads that reaped them, which explain the waits before that. */
#include "analysis/graph/providers/guess.h"

static void add_edges(struct graph *graph)
{
	const struct tree *tree = graph->tree;

	vector_for_each(child, &tree->processes)
		if (child->reaper != NO_ID)
			graph_add_edge(graph, (struct edge){
						      .kind = EDGE_REAP,
						      .from = child->first_thread,
						      .from_ns = child->end_ns,
						      .to = child->reaper,
						      .to_ns = child->reap_ns,
					      });
}

static void explain_activity(struct query *query)
{
	const struct activity *wait = &query->activity;
	const struct process *child =
		guess_is_unexplained_wait(query) ? guess_awaited_child(query) : NULL;

	if (!child)
		return;
	struct edge edge = { .kind = EDGE_REAP,
			     .from = child->first_thread,
			     .from_ns = guess_last_chance_ns(query, child->first_thread),
			     .evidence = EVIDENCE_AWAITED,
			     .is_inferred = wait->reason != WAIT_CHILD };
	/* A child that was reaped soon after it ended, and soon after now, is what it wanted. */
	bool is_prompt = child->reap_ns - min64(child->end_ns, query->time_ns) <= LONGEST_REACTION;
	bool is_sleep = wait->reason == WAIT_TIMER;

	/* A sleep is the thread's own, unless it is short enough to be polling. */
	if ((is_sleep && wait->end_ns - wait->start_ns > LONGEST_REACTION) ||
	    (!is_prompt && wait->reason != WAIT_CHILD))
		return;
	/* A scan may have cut the activity between the child's end and its reaping. */
	if (wait->state == STATE_MIXED && is_prompt && !is_sleep)
		query_insist(query, edge);
	else if (query_can_reach(query, edge.from, edge.from_ns))
		query_offer(query, edge, 0);
}

const struct edge_provider reaps_provider = { add_edges, .explain_activity = explain_activity };
