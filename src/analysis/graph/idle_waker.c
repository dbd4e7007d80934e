#include "analysis/graph/idle_waker.h"

static bool is_in_state(const struct snapshot *snapshot, thread_id thread, enum state state)
{
	const struct activity *activity = &snapshot->activities[thread];

	return activity->state == state && activity->start_ns < snapshot->time_ns &&
	       snapshot->time_ns <= activity->end_ns;
}

static bool is_busy(const struct snapshot *snapshot, thread_id thread)
{
	return is_in_state(snapshot, thread, STATE_RUNNING) ||
	       is_in_state(snapshot, thread, STATE_RUNNABLE);
}

static thread_id busiest_thread_of(struct snapshot *snapshot, process_id process)
{
	struct crowd_view view =
		crowds_at(&snapshot->crowds, CROWD_THREADS, process, snapshot->time_ns);
	thread_id busy = NO_ID;

	for (size_t i = 0; i < view.count; i++) {
		thread_id thread = view.members[i].thread;

		if (is_in_state(snapshot, thread, STATE_RUNNING))
			return thread;
		if (busy == NO_ID && is_busy(snapshot, thread))
			busy = thread;
	}
	return busy;
}

thread_id detour_way_out(const struct detour *detour, struct snapshot *snapshot, thread_id thread)
{
	const struct thread *threads = snapshot->tree->threads.items;
	const struct activity *sleep = &snapshot->activities[thread];

	if (sleep->waking != WAKING_OWN || detour->waiter == NO_ID)
		return NO_ID;
	int64_t sleep_ns = activity_woken_ns(sleep) - sleep->start_ns;

	if (detour->reason == WAIT_LOCK && detour->wait_ns <= sleep_ns / 10 &&
	    is_busy(snapshot, detour->waiter))
		return detour->waiter;
	if (sleep->reason == WAIT_TIMER && sleep_ns <= LONGEST_NAP &&
	    threads[detour->waiter].process == threads[thread].process)
		return busiest_thread_of(snapshot, threads[thread].process);
	return NO_ID;
}
