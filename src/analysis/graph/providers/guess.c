#include "analysis/graph/providers/guess.h"

static double busy_share(const struct query *query, const struct activity *activity)
{
	struct split split = activity_split(activity, query->graph->tree);

	return ratio(split.ns[STATE_RUNNING] + split.ns[STATE_RUNNABLE],
		     activity->end_ns - activity->start_ns);
}

bool guess_is_unexplained_wait(const struct query *query)
{
	const struct activity *wait = &query->activity;

	if (query->best.evidence >= EVIDENCE_AWAITED)
		return false;
	if (wait->state != STATE_MIXED)
		return wait->state == STATE_BLOCKED;
	return wait->reason == WAIT_CHILD || wait->reason == WAIT_SPAWN ||
	       busy_share(query, wait) <= 0.5;
}

bool guess_is_wanted(const struct query *query)
{
	const struct activity *wait = &query->activity;

	return (wait->reason != WAIT_TIMER || wait->is_nap) && guess_is_unexplained_wait(query);
}

bool guess_may_wait_for(const struct query *query, enum wait_reason reason)
{
	enum wait_reason known = query->activity.reason;

	return known == reason || known == WAIT_UNKNOWN || known == WAIT_POLL;
}

const struct process *guess_awaited_child(const struct query *query)
{
	const struct edge *reap =
		graph_next_edge(query->graph, EDGE_REAP, query->lane, query->time_ns);
	const struct process *child = reap ? tree_process_of(query->graph->tree, reap->from) : NULL;

	/* Nobody was waiting for the end of a child that had yet to be told to end. */
	return child && max64(child->start_ns, child->killed_ns) < query->time_ns ? child : NULL;
}

int64_t guess_last_chance_ns(const struct query *query, thread_id thread)
{
	return min64(query->time_ns, query->graph->tree->threads.items[thread].end_ns);
}

/* It was not waiting for one that it was killing, nor polling for one that it never reaps. */
static bool is_ruled_out(const struct query *query, const struct process *process)
{
	const struct activity *wait = &query->activity;

	return (process->killer == wait->thread && process->killed_ns <= wait->end_ns &&
		process->killed_ns >= query->time_ns) ||
	       (wait->reason == WAIT_TIMER &&
		(process->reaper == NO_ID || process->killer != NO_ID));
}

void guess_thread(struct query *query, enum edge_kind kind, thread_id thread, bool may_be_idle)
{
	const struct tree *tree = query->graph->tree;
	const struct activity *wait = &query->activity, *other = thread_activity(query, thread);
	struct edge edge = { .kind = kind,
			     .from = thread,
			     .from_ns = guess_last_chance_ns(query, thread),
			     .is_inferred = true };
	bool is_coarse = wait->state == STATE_MIXED;
	bool waits_for_child = wait->reason == WAIT_CHILD || wait->reason == WAIT_TIMER;
	int64_t lag_ns = query->time_ns - edge.from_ns;
	double share = 0;

	if (!query_can_reach(query, thread, edge.from_ns) ||
	    is_ruled_out(query, tree_process_of(tree, thread)))
		return;
	if (lag_ns > 0) {
		if (lag_ns <= PROMPT_REACTION || waits_for_child || is_coarse)
			edge.evidence = EVIDENCE_JUST_ENDED;
		else if (lag_ns <= LONGEST_REACTION)
			edge.evidence = EVIDENCE_ACTIVE;
	} else if (other->state == STATE_RUNNING || other->state == STATE_MIXED) {
		share = busy_share(query, other);
		if (share >= 0.25)
			edge.evidence = EVIDENCE_ACTIVE;
		else if (may_be_idle)
			edge.evidence = EVIDENCE_ALIVE;
	} else if (waits_for_child || (is_coarse && may_be_idle)) {
		edge.evidence = EVIDENCE_ALIVE;
	} else if (other->start_ns > max64(wait->start_ns, query->time_ns - LONGEST_REACTION) &&
		   other->start_ns > tree->threads.items[thread].start_ns) {
		/* It has left the CPU since, but it ran during the wait. */
		edge.evidence = EVIDENCE_ACTIVE;
		edge.from_ns = other->start_ns;
	}
	query_offer(query, edge, share);
}

void guess_group(struct query *query, enum edge_kind kind, enum thread_group_kind group_kind,
		 uint64_t id)
{
	struct thread_group group = thread_group(query, group_kind, id);
	const struct process *awaited = group.count ? guess_awaited_child(query) : NULL;
	enum wait_reason reason = query->activity.reason;
	bool may_be_idle = group_kind == GROUP_WRITERS || reason == WAIT_PIPE_WRITE ||
			   reason == WAIT_CHILD || reason == WAIT_TIMER;

	for (size_t i = 0; i < group.count; i++) {
		thread_id thread = group.members[i].thread;

		guess_thread(query, kind, thread,
			     may_be_idle || tree_process_of(query->graph->tree, thread) == awaited);
	}
}
