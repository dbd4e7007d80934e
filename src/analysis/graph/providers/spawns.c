/* Edges from creators to what they made, and from new children to the parents that they hold. */
#include "analysis/graph/providers/guess.h"

/* For a recording that has lost its start. */
static thread_id last_to_end(const struct tree *tree)
{
	thread_id last = NO_ID;

	for (thread_id id = 0; id < tree->threads.count; id++)
		if (last == NO_ID ||
		    tree->threads.items[id].end_ns > tree->threads.items[last].end_ns)
			last = id;
	return last;
}

static void add_edges(struct graph *graph)
{
	const struct tree *tree = graph->tree;
	thread_id root =
		tree->root == NO_ID ? NO_ID : tree->processes.items[tree->root].first_thread;
	int64_t wall_ns = graph->lanes->wall_ns;

	for (thread_id id = 0; id < tree->threads.count; id++) {
		const struct thread *thread = &tree->threads.items[id];
		bool is_orphan = thread->creator == NO_ID;

		if (!is_orphan || root < id)
			graph_add_edge(graph,
				       (struct edge){ .kind = EDGE_SPAWN,
						      .from = is_orphan ? root : thread->creator,
						      .from_ns = thread->start_ns,
						      .to = id,
						      .to_ns = thread->start_ns,
						      .evidence = EVIDENCE_KERNEL,
						      .is_inferred = is_orphan });
	}
	graph_add_edge(graph, (struct edge){ .kind = EDGE_REAP,
					     .from = root == NO_ID ? last_to_end(tree) : root,
					     .from_ns = wall_ns,
					     .to = NO_ID,
					     .to_ns = wall_ns,
					     .via = NO_ID,
					     .is_indirect = true });
}

static void explain_activity(struct query *query)
{
	const struct activity *wait = &query->activity;
	struct edge edge = { .kind = EDGE_EXEC, .from = NO_ID, .evidence = EVIDENCE_AWAITED };

	if (wait->child != NO_ID) {
		edge.from = query->graph->tree->processes.items[wait->child].first_thread;
		edge.from_ns = guess_last_chance_ns(query, edge.from);
	}
	if (wait->reason == WAIT_SPAWN) {
		if (guess_is_unexplained_wait(query))
			query_insist(query, edge);
	} else if (wait->state == STATE_BLOCKED && wait->child != NO_ID &&
		   wait->end_ns - wait->start_ns <= PROMPT_REACTION && guess_is_wanted(query)) {
		/* A short wait just after making a child is likely an unreported vfork. */
		edge.evidence = EVIDENCE_JUST_SPAWNED;
		edge.is_inferred = true;
		query_insist(query, edge);
	}
}

const struct edge_provider spawns_provider = { add_edges, .explain_activity = explain_activity };
