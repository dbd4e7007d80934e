/*
 * A waker is not always a cause. A thread that mostly sleeps may hold a lock for a moment, or nudge
 * its siblings on as Go's sysmon does; and behind it there is nothing but more sleep. Where a
 * wake-up has led to such a sleep, this gives an edge from a thread that was busy instead.
 */
#include "analysis/graph/providers/guess.h"

static thread_id busiest_thread_of(const struct query *query, process_id process)
{
	struct thread_group group = thread_group(query, GROUP_THREADS, process);
	thread_id busy = NO_ID;

	for (size_t i = 0; i < group.count; i++) {
		thread_id thread = group.members[i].thread;

		if (!guess_is_busy(query, thread))
			continue;
		if (thread_activity(query, thread).state == STATE_RUNNING)
			return thread;
		busy = busy == NO_ID ? thread : busy;
	}
	return busy;
}

static thread_id find_busy_thread(const struct query *query)
{
	const struct thread *threads = query->graph->tree->threads.items;
	const struct activity *sleep = &query->activity, *wait = &query->last_wait;
	int64_t sleep_ns = known_or(activity_woken_ns(sleep), sleep->end_ns) - sleep->start_ns;
	int64_t wait_ns = query->last_edge.from_ns - wait->start_ns;

	if (wait->reason == WAIT_LOCK && wait_ns <= sleep_ns / 10 &&
	    guess_is_busy(query, wait->thread))
		return wait->thread;
	if (sleep->reason == WAIT_TIMER && sleep_ns <= LONGEST_POLLING_SLEEP &&
	    threads[wait->thread].process == threads[query->lane].process)
		return busiest_thread_of(query, threads[query->lane].process);
	return NO_ID;
}

static void explain_activity(struct query *query)
{
	const struct activity *sleep = &query->activity;
	bool is_own = sleep->waking == WAKING_OWN ||
		      (sleep->waking == WAKING_UNSEEN && sleep->reason == WAIT_TIMER &&
		       !guess_is_busy(query, query->lane));

	if (!is_own || query->last_wait.waking != WAKING_BY_THREAD || query->last_edge.is_inferred)
		return;
	struct edge edge = { .kind = EDGE_BUSY,
			     .from = find_busy_thread(query),
			     .from_ns = query->time_ns,
			     .evidence = EVIDENCE_OVERRIDE,
			     .is_inferred = true };

	if (edge.from != NO_ID && edge.from != query->lane)
		query_offer(query, edge, 0);
}

const struct edge_provider idle_wakers_provider = { .explain_activity = explain_activity };
