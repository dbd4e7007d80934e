/* Guesses edges from the waiter's sibling threads and its children, or else from its parent. */
#include "analysis/graph/providers/guess.h"

/* A parent feeds its child through a descriptor that we do not know of. */
static void guess_parent(struct query *query, const struct process *child)
{
	enum wait_reason reason = query->activity.reason;
	bool is_forked_worker = !child->has_execed;

	if (child->parent == NO_ID ||
	    (reason != WAIT_PIPE_READ &&
	     !(is_forked_worker && (reason == WAIT_LOCK || reason == WAIT_SOCKET))))
		return;
	guess_thread(query, EDGE_PARENT,
		     query->graph->tree->processes.items[child->parent].first_thread,
		     is_forked_worker);
	guess_group(query, EDGE_PARENT, GROUP_THREADS, child->parent);
}

/* A thread that began to wait for this one just before it woke has likely closed its pipe or
 * socket. */
static void guess_joiner(struct query *query, process_id process)
{
	const struct activity *later = &query->last_wait;
	const struct call_record *call = thread_call(query);

	if (call && call->outcome == OUTCOME_END_OF_FILE && query->last_edge.from == query->lane &&
	    later->state == STATE_BLOCKED && later->start_ns <= query->time_ns &&
	    query->time_ns - later->start_ns <= PROMPT_REACTION &&
	    query->graph->tree->threads.items[later->thread].process == process &&
	    !thread_peers(thread_lanes_of(query->graph), call, query->time_ns).count)
		guess_thread(query, EDGE_SIBLING, later->thread, false);
}

static void explain_activity(struct query *query)
{
	const struct tree *tree = query->graph->tree;
	const struct activity *wait = &query->activity;
	process_id process = tree->threads.items[query->lane].process;

	if (!guess_is_wanted(query))
		return;
	if (guess_may_wait_for(query, WAIT_LOCK))
		guess_group(query, EDGE_SIBLING, GROUP_THREADS, process);
	/* Without switch records, one thread's lock may stand for another's wait for a child. */
	if (wait->reason != WAIT_PIPE_WRITE &&
	    (wait->reason != WAIT_LOCK || wait->state == STATE_MIXED))
		guess_group(query, EDGE_CHILD, GROUP_CHILDREN, process);
	if (query->best.evidence == EVIDENCE_NONE)
		guess_joiner(query, process);
	if (query->best.evidence == EVIDENCE_NONE)
		guess_parent(query, &tree->processes.items[process]);
}

const struct edge_provider relatives_provider = { .explain_activity = explain_activity };
