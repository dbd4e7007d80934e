/*
 * A waker is not always a cause. A thread that mostly sleeps may hold a lock for a moment, or nudge
 * its siblings on as Go's sysmon does; and behind it there is nothing but more sleep. Where a
 * wake-up has led to such a sleep, this gives an edge from a thread that was busy instead.
 */
#include "analysis/graph/thread_lanes.h"

static bool is_in_state(const struct query *query, thread_id thread, enum state state)
{
	struct activity activity = thread_activity(query, thread);

	return activity.state == state && activity.start_ns < query->time_ns &&
	       query->time_ns <= activity.end_ns;
}

static bool is_busy(const struct query *query, thread_id thread)
{
	return is_in_state(query, thread, STATE_RUNNING) ||
	       is_in_state(query, thread, STATE_RUNNABLE);
}

static thread_id busiest_thread_of(const struct query *query, process_id process)
{
	struct thread_group group = thread_group(query, GROUP_THREADS, process);
	thread_id busy = NO_ID;

	for (size_t i = 0; i < group.count; i++) {
		thread_id thread = group.members[i].thread;

		if (is_in_state(query, thread, STATE_RUNNING))
			return thread;
		if (busy == NO_ID && is_busy(query, thread))
			busy = thread;
	}
	return busy;
}

static thread_id find_busy_thread(const struct query *query)
{
	const struct thread *threads = query->graph->tree->threads.items;
	const struct activity *sleep = &query->activity, *wait = &query->last_wait;
	int64_t sleep_ns = activity_woken_ns(sleep) - sleep->start_ns;
	int64_t wait_ns = query->last_edge.from_ns - wait->start_ns;

	if (wait->reason == WAIT_LOCK && wait_ns <= sleep_ns / 10 && is_busy(query, wait->thread))
		return wait->thread;
	if (sleep->reason == WAIT_TIMER && sleep_ns <= LONGEST_POLLING_SLEEP &&
	    threads[wait->thread].process == threads[query->lane].process)
		return busiest_thread_of(query, threads[query->lane].process);
	return NO_ID;
}

static void explain_activity(struct query *query)
{
	if (query->activity.waking != WAKING_OWN || query->last_wait.waking != WAKING_BY_THREAD ||
	    query->last_edge.is_inferred)
		return;
	struct edge edge = { .kind = EDGE_BUSY,
			     .from = find_busy_thread(query),
			     .from_ns = query->time_ns,
			     .evidence = EVIDENCE_OVERRIDE,
			     .is_inferred = true };

	if (edge.from != NO_ID)
		query_offer(query, edge, 0);
}

const struct edge_provider idle_wakers_provider = { .explain_activity = explain_activity };
