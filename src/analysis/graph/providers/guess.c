#include "analysis/graph/providers/guess.h"

#define SHORTEST_WAKE_UP (300 * MICROSECOND)

double guess_busy_share(const struct query *query, const struct activity *activity)
{
	struct split split = activity_split(activity, query->graph->tree);

	return ratio(split.ns[STATE_RUNNING] + split.ns[STATE_RUNNABLE],
		     activity->end_ns - activity->start_ns);
}

bool guess_is_busy(const struct query *query, thread_id thread)
{
	struct activity activity = thread_activity(query, thread);

	return activity.state != STATE_BLOCKED && activity.start_ns < query->time_ns &&
	       query->time_ns <= activity.end_ns && guess_busy_share(query, &activity) >= 0.5;
}

bool guess_is_unexplained_wait(const struct query *query)
{
	const struct activity *wait = &query->activity;

	if (query->best.evidence >= EVIDENCE_AWAITED)
		return false;
	if (wait->state != STATE_MIXED)
		return wait->state == STATE_BLOCKED;
	return wait->reason == WAIT_CHILD || wait->reason == WAIT_SPAWN ||
	       guess_busy_share(query, wait) <= 0.5;
}

bool guess_is_wanted(const struct query *query)
{
	const struct activity *wait = &query->activity;

	return (wait->reason != WAIT_TIMER || wait->may_be_polling) &&
	       guess_is_unexplained_wait(query);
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

/*
 * It was not waiting for one that it was killing, or that lay idle until it did. Nor was it polling
 * for one that it never reaps.
 */
static bool is_ruled_out(const struct query *query, const struct process *process, bool is_idle)
{
	const struct activity *wait = &query->activity;

	return (process->killer == wait->thread &&
		(is_idle || process->killed_ns <= wait->end_ns) &&
		process->killed_ns >= query->time_ns) ||
	       (wait->reason == WAIT_TIMER &&
		(process->reaper == NO_ID || process->killer != NO_ID));
}

/*
 * How long before a thread ran again its waker may have left the CPU. A sibling that ran just after
 * the wait began is no evidence, unless nothing but a thread could have ended that wait.
 */
static int64_t longest_wake_up_ns(const struct query *query, thread_id waker)
{
	const struct process *process = tree_process_of(query->graph->tree, query->lane);
	int64_t queued_ns = max64(process->runqueue_ns - known_or(process->preempted_ns, 0), 0);

	if (query->activity.reason != WAIT_UNKNOWN || query->activity.state != STATE_BLOCKED ||
	    tree_process_of(query->graph->tree, waker) != process)
		return LONGEST_REACTION;
	return clamp64(scale64(queued_ns, 8, process->wake_count), SHORTEST_WAKE_UP,
		       LONGEST_REACTION);
}

struct guess {
	enum evidence evidence;
	int64_t time_ns;
	double busy_share;
};

static inline struct guess judge(const struct query *query, thread_id id, bool may_be_idle)
{
	const struct activity activity = thread_activity(query, id);
	const struct activity *wait = &query->activity, *other = &activity;
	const struct thread *thread = &query->graph->tree->threads.items[id];
	bool is_coarse = wait->state == STATE_MIXED;
	bool waits_for_child = wait->reason == WAIT_CHILD || wait->reason == WAIT_TIMER;
	int64_t now_ns = query->time_ns, lag_ns = now_ns - thread->end_ns;

	if (lag_ns > 0) {
		if (lag_ns <= PROMPT_REACTION || waits_for_child || is_coarse)
			return (struct guess){ EVIDENCE_JUST_ENDED, thread->end_ns };
		if (lag_ns <= LONGEST_REACTION)
			return (struct guess){ EVIDENCE_ACTIVE, thread->end_ns };
	} else if (other->state == STATE_RUNNING || other->state == STATE_MIXED) {
		double share = guess_busy_share(query, other);

		if (share >= 0.25 || may_be_idle)
			return (struct guess){ share >= 0.25 ? EVIDENCE_ACTIVE : EVIDENCE_ALIVE,
					       now_ns, share };
	} else if (!waits_for_child && other->start_ns > thread->start_ns &&
		   other->start_ns >
			   max64(wait->start_ns, now_ns - longest_wake_up_ns(query, id))) {
		/* It has left the CPU since, but it ran during the wait. */
		return (struct guess){ EVIDENCE_ACTIVE, other->start_ns };
	} else if (waits_for_child || (is_coarse && may_be_idle)) {
		return (struct guess){ EVIDENCE_ALIVE, now_ns };
	}
	return (struct guess){ EVIDENCE_NONE };
}

static void offer(struct query *query, enum edge_kind kind, thread_id thread, struct guess guess)
{
	struct edge edge = { .kind = kind,
			     .from = thread,
			     .from_ns = guess.time_ns,
			     .evidence = guess.evidence,
			     .is_inferred = true };

	if (query_can_reach(query, thread, guess_last_chance_ns(query, thread)) &&
	    !is_ruled_out(query, tree_process_of(query->graph->tree, thread),
			  guess.evidence == EVIDENCE_ALIVE))
		query_offer(query, edge, guess.busy_share);
}

void guess_thread(struct query *query, enum edge_kind kind, thread_id thread, bool may_be_idle)
{
	offer(query, kind, thread, judge(query, thread, may_be_idle));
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
		bool is_awaited = awaited && tree_process_of(query->graph->tree, thread) == awaited;
		struct guess guess = judge(query, thread, may_be_idle || is_awaited);

		/* Most of a large group lose, and this is the analysis's hottest loop. */
		if (query_would_take(query, guess.evidence, guess.time_ns, guess.busy_share))
			offer(query, kind, thread, guess);
	}
}

/* The pieces grow, so that a long wait takes few. */
void guess_again_soon(struct query *query, enum evidence evidence)
{
	int64_t piece_ns = max64((query->activity.end_ns - query->time_ns) / 2, MILLISECOND);

	query_offer_own(query, evidence, max64(query->time_ns - piece_ns, 0));
}
