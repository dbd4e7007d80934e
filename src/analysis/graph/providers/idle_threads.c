/*
 * Keeps an idle thread from taking the path from its siblings. The path may come to one by a guess,
 * or because it is its process's first. Whatever that thread then turns out to have been waiting
 * for, it did not hold up the job if another thread of the process was at work.
 */
#include "analysis/graph/providers/guess.h"

/* A thread that ran for longer than this after its wait had work of its own to do. */
#define BRIEF_RUN (2 * MILLISECOND)
/* As far as two scans may differ in when they say that one thing happened. */
#define SAME_MOMENT (60 * MILLISECOND)

/* A wait's length adds less than 1 to these. */
#define MERIT_OF_TIMER 1
#define MERIT_OF_OBJECT 2

static process_id process_of(const struct query *query, thread_id thread)
{
	return query->graph->tree->threads.items[thread].process;
}

static bool was_reached_by_guess(const struct query *query)
{
	const struct edge *edge = &query->last_edge;
	bool is_from_sibling =
		process_of(query, query->last_wait.thread) == process_of(query, query->lane);

	if (edge->from != query->lane || !edge->is_inferred)
		return false;
	/* A timer that expired in another process is a cause, as when a server delays its reply. */
	return is_from_sibling || (edge->from_ns - query->time_ns <= BRIEF_RUN &&
				   query->activity.reason != WAIT_TIMER);
}

static void offer_busy(struct query *query, thread_id thread)
{
	struct activity activity = thread_activity(query, thread);

	/* Deep in the wait, a sibling that only stirs for a moment is no better than the waiter. */
	bool is_brief = activity.end_ns - activity.start_ns <= BRIEF_RUN &&
			query->activity.end_ns - query->time_ns > PROMPT_REACTION;

	if (!is_brief && guess_is_busy(query, thread) &&
	    query_can_reach(query, thread, query->time_ns))
		query_offer(query,
			    (struct edge){ .kind = EDGE_BUSY,
					   .from = thread,
					   .from_ns = query->time_ns,
					   .evidence = EVIDENCE_OVERRIDE,
					   .is_inferred = true },
			    guess_busy_share(query, &activity));
}

/* How well a wait explains why a whole process stood still. */
static double merit_of(const struct call_record *record)
{
	double length = 1 - 1 / (1 + ratio(record->total_ns / record->count, SECOND));

	if (record->reason == WAIT_TIMER)
		return record->outcome == OUTCOME_TIMED_OUT || record->call == CALL_SLEEP
			       ? MERIT_OF_TIMER + length
			       : 0;
	if (record->reason == WAIT_LOCK && record->call != CALL_FLOCK && record->call != CALL_FCNTL)
		return 0;
	return record->reason == WAIT_POLL || record->reason == WAIT_SIGNAL
		       ? length
		       : MERIT_OF_OBJECT + length;
}

/* With no thread at work, one that is parked was woken by whichever sibling's wait had just ended.
 */
static void offer_waiter(struct query *query, thread_id thread, double least_merit)
{
	const struct nearby_calls *nearby =
		thread_calls_of(&thread_lanes_of(query->graph)->nearby_calls, thread);

	for (int i = 0; nearby && i < nearby->count; i++) {
		const struct call_record *record = &nearby->items[i].record;

		if (record->start_ns < query->time_ns && merit_of(record) > least_merit &&
		    llabs(call_return_ns(record) - query->activity.end_ns) <= SAME_MOMENT &&
		    query_can_reach(query, thread, query->time_ns))
			query_offer(query,
				    (struct edge){ .kind = EDGE_SIBLING,
						   .from = thread,
						   .from_ns = query->time_ns,
						   .evidence = EVIDENCE_ALIVE,
						   .is_inferred = true },
				    1 + merit_of(record));
	}
}

static void explain_activity(struct query *query)
{
	const struct activity *wait = &query->activity;
	const struct call_record *call = thread_call(query);
	bool is_own = query->best.from == query->lane;

	if (wait->waking == WAKING_BY_THREAD || guess_busy_share(query, wait) > 0.25 ||
	    wait->state == STATE_UNKNOWN || (!is_own && query->best.evidence > EVIDENCE_ALIVE))
		return;
	bool seeks_busy = was_reached_by_guess(query);
	/* A runtime that has a timer of its own may also have a deadline on a socket. */
	double least_merit = call && merit_of(call) ? MERIT_OF_OBJECT : 0;
	bool seeks_waiter = call && query->best.evidence <= EVIDENCE_ALIVE &&
			    (!least_merit || (call->call == CALL_FUTEX && call->is_inferred));

	if (!seeks_busy && !seeks_waiter)
		return;
	struct thread_group siblings =
		thread_group(query, GROUP_THREADS, process_of(query, query->lane));

	for (size_t i = 0; i < siblings.count; i++) {
		if (seeks_busy)
			offer_busy(query, siblings.members[i].thread);
		if (seeks_waiter)
			offer_waiter(query, siblings.members[i].thread, least_merit);
	}
	if (seeks_busy && siblings.count > 1 && query->best.from == query->lane)
		guess_again_soon(query, EVIDENCE_OVERRIDE);
}

const struct edge_provider idle_threads_provider = { .explain_activity = explain_activity };
