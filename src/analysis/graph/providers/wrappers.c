/*
 * Guesses an edge from a child that only waits for a child of its own, as the init of a sandbox
 * does. It passes the end of that one on through a descriptor, and may never be reaped itself.
 */
#include "analysis/graph/providers/guess.h"

/* An end that only scans tell of is dated at the last that found the process alive. */
#define SCAN_LAG (250 * MILLISECOND)
/* Whatever has more children than this is no mere launcher. */
#define MOST_CHILDREN 4

static bool has_child_that_ended_by(const struct query *query, process_id wrapper, int64_t end_ns)
{
	const struct tree *tree = query->graph->tree;
	struct thread_group children = thread_group(query, GROUP_CHILDREN, wrapper);

	for (size_t i = 0; i < children.count; i++) {
		const struct process *child = tree_process_of(tree, children.members[i].thread);

		if (is_known(child->end_ns) && child->end_ns <= end_ns && child->killer == NO_ID &&
		    end_ns - child->end_ns <= SCAN_LAG + (child->end_ns - child->start_ns) / 50)
			return true;
	}
	return false;
}

static void explain_activity(struct query *query)
{
	const struct tree *tree = query->graph->tree;
	const struct thread *waiter = &tree->threads.items[query->lane];
	const struct call_record *call = thread_call(query);
	thread_id wrappers[MOST_CHILDREN];
	size_t count = 0;

	if (query->best.evidence != EVIDENCE_NONE || !guess_is_wanted(query) ||
	    (!guess_may_wait_for(query, WAIT_SIGNAL) && !guess_may_wait_for(query, WAIT_PIPE_READ)))
		return;
	int64_t end_ns = call ? min64(call->end_ns, waiter->end_ns) : waiter->end_ns;
	struct thread_group children = thread_group(query, GROUP_CHILDREN, waiter->process);

	for (size_t i = 0; i < children.count; i++) {
		thread_id thread = children.members[i].thread;

		if (thread != tree_process_of(tree, thread)->first_thread)
			continue;
		if (count == MOST_CHILDREN)
			return;
		wrappers[count++] = thread;
	}
	for (size_t i = 0; i < count; i++)
		if (has_child_that_ended_by(query, tree->threads.items[wrappers[i]].process,
					    end_ns))
			guess_thread(query, EDGE_CHILD, wrappers[i], true);
}

const struct edge_provider wrappers_provider = { .explain_activity = explain_activity };
