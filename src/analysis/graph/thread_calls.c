#include "analysis/graph/thread_calls.h"

#define FIRST_SWEEP 1024
#define LONGEST_SAMPLED_WAIT (100 * MILLISECOND)
#define SAMPLE_REACH (500 * MILLISECOND)

void thread_calls_init(struct thread_calls *calls, const struct tree *tree, const struct spill *log)
{
	*calls = (struct thread_calls){ tree, spill_read(log), .count_to_sweep_at = FIRST_SWEEP };
	calls->next_older = spill_reader_next(&calls->log);
}

void thread_calls_deinit(struct thread_calls *calls)
{
	spill_reader_deinit(&calls->log);
	keyed_vector_deinit(&calls->by_thread);
	keyed_vector_deinit(&calls->samples);
}

struct nearby_calls *thread_calls_of(const struct thread_calls *calls, thread_id thread)
{
	return calls->by_thread.count ? keyed_vector_find(&calls->by_thread, thread) : NULL;
}

static struct nearby_call *latest_begun(struct nearby_calls *nearby)
{
	struct nearby_call *latest = nearby->items;

	for (int i = 1; i < nearby->count; i++)
		if (nearby->items[i].record.start_ns > latest->record.start_ns)
			latest = &nearby->items[i];
	return latest;
}

static void keep(struct thread_calls *calls, const struct call_record *record)
{
	if (!thread_calls_of(calls, record->thread))
		keyed_vector_add(&calls->by_thread, record->thread,
				 (struct nearby_calls){ record->thread });
	struct nearby_calls *nearby = thread_calls_of(calls, record->thread);
	bool has_room = nearby->count < (int)ARRAY_SIZE(nearby->items);

	*(has_room ? &nearby->items[nearby->count++] : latest_begun(nearby)) =
		(struct nearby_call){ *record };
}

/* A runtime's own threads are forever waiting on futexes and timers, which says nothing of others.
 */
static void keep_as_sample(struct thread_calls *calls, const struct call_record *record)
{
	process_id process = calls->tree->threads.items[record->thread].process;
	bool is_telling = record->object != NO_ID && record->reason != WAIT_LOCK &&
			  record->reason != WAIT_TIMER;

	if (!record->is_inferred || !is_telling)
		return;
	const struct call_record *later = keyed_vector_find(&calls->samples, process);
	bool is_short = record->total_ns / record->count <= LONGEST_SAMPLED_WAIT;

	/* A long wait on an object shows that it was not being waited on many times by then. */
	if (is_short || (later && later->object == record->object))
		keyed_vector_remove(&calls->samples, process);
	if (is_short)
		keyed_vector_add(&calls->samples, process, *record);
}

const struct call_record *thread_calls_sample(const struct thread_calls *calls, thread_id thread,
					      int64_t start_ns, int64_t end_ns)
{
	const struct call_record *sample =
		calls->samples.count ? keyed_vector_find(&calls->samples,
							 calls->tree->threads.items[thread].process)
				     : NULL;

	return sample && sample->start_ns - end_ns <= SAMPLE_REACH &&
			       end_ns - start_ns <= LONGEST_SAMPLED_WAIT
		       ? sample
		       : NULL;
}

/* Forgets the threads whose calls all lie after the present. */
static void sweep(struct thread_calls *calls, int64_t time_ns)
{
	for (size_t i = calls->by_thread.count; i--;) {
		const struct nearby_calls *nearby = &calls->by_thread.items[i];
		bool is_needed = false;

		for (int k = 0; k < nearby->count; k++)
			is_needed |= nearby->items[k].record.start_ns <= time_ns;
		if (!is_needed)
			keyed_vector_remove(&calls->by_thread, nearby->thread);
	}
	calls->count_to_sweep_at = 2 * calls->by_thread.count + FIRST_SWEEP;
}

/* A check on a child that is still running returns at once. */
static bool may_have_waited(const struct call_record *record)
{
	return record->reason != WAIT_UNKNOWN &&
	       !(record->call == CALL_CHILD && record->outcome == OUTCOME_FAILED);
}

void thread_calls_rewind(struct thread_calls *calls, int64_t time_ns)
{
	for (; calls->next_older && calls->next_older->end_ns >= time_ns;
	     calls->next_older = spill_reader_next(&calls->log)) {
		if (calls->by_thread.count >= calls->count_to_sweep_at)
			sweep(calls, time_ns);
		if (may_have_waited(calls->next_older))
			keep(calls, calls->next_older);
		keep_as_sample(calls, calls->next_older);
	}
}

/* One call in which the thread slept. A call on a file may have run all the while. */
static bool is_one_wait(const struct call_record *record)
{
	return record->count == 1 && (record->reason != WAIT_DISK || record->is_inferred);
}

static int64_t overlap_ns(const struct call_record *record, const struct activity *activity)
{
	return max64(min64(call_return_ns(record), activity->end_ns) -
			     max64(record->start_ns, activity->start_ns),
		     0);
}

/* How much of the activity was spent in these calls, if they were spread evenly. */
static int64_t time_inside_ns(const struct call_record *record, const struct activity *activity)
{
	return scale64(record->total_ns, overlap_ns(record, activity),
		       call_return_ns(record) - record->start_ns);
}

/* Whether the calls are enough to account for the activity's blocked time. */
static bool can_explain(const struct call_record *record, const struct activity *activity)
{
	int64_t length_ns = activity->end_ns - activity->start_ns;
	int64_t blocked_ns = length_ns - known_or(activity->cpu_ns, 0);

	if (activity->state == STATE_BLOCKED)
		return overlap_ns(record, activity) >= length_ns / 2 &&
		       record->total_ns >= length_ns / 2;
	return time_inside_ns(record, activity) >=
	       (blocked_ns - min64(known_or(activity->queued_ns, 0), blocked_ns)) / 2;
}

/* An exact wait beats one that a scan found, and that beats the densest of the rest. */
static double fit_of(const struct call_record *record, const struct activity *activity,
		     int64_t time_ns)
{
	if (!overlap_ns(record, activity))
		return 0;
	if (is_one_wait(record) && record->start_ns < time_ns && time_ns <= call_return_ns(record))
		return record->is_inferred ? 2 : 3;
	if (is_one_wait(record) || activity->reason == WAIT_CHILD ||
	    activity->reason == WAIT_SPAWN || activity->reason == WAIT_STOPPED ||
	    !can_explain(record, activity))
		return 0;
	return ratio(record->total_ns, call_return_ns(record) - record->start_ns);
}

static struct nearby_call *best_fit(struct nearby_calls *nearby, const struct activity *activity,
				    int64_t time_ns)
{
	struct nearby_call *best = NULL;
	double best_fit = 0;

	for (int i = 0; i < nearby->count; i++) {
		double fit = fit_of(&nearby->items[i].record, activity, time_ns);

		if (fit > best_fit) {
			best_fit = fit;
			best = &nearby->items[i];
		}
	}
	return best;
}

/* The timeline has a reading at each end of a sleep already. */
static bool divides_activities(const struct call_record *record)
{
	return is_one_wait(record) && (record->call != CALL_SLEEP || record->is_inferred);
}

/* The CPU time of a mixed activity goes to its parts outside any wait, as far as it fits there. */
static void narrow(const struct nearby_calls *nearby, struct activity *activity, int64_t time_ns)
{
	int64_t start_ns = activity->start_ns, end_ns = activity->end_ns, waited_ns = 0;
	int64_t length_ns = end_ns - start_ns;
	bool is_in_wait = false;

	for (const struct nearby_call *call = nearby->items; call < nearby->items + nearby->count;
	     call++) {
		const int64_t bounds[] = { call->record.start_ns, call_return_ns(&call->record) };

		if (!divides_activities(&call->record))
			continue;
		waited_ns = min64(waited_ns + overlap_ns(&call->record, activity), length_ns);
		is_in_wait |= bounds[0] < time_ns && time_ns <= bounds[1];
		for (size_t i = 0; i < ARRAY_SIZE(bounds); i++)
			if (bounds[i] < time_ns)
				start_ns = max64(start_ns, bounds[i]);
			else
				end_ns = min64(end_ns, bounds[i]);
	}
	if (!waited_ns)
		return;
	int64_t room_ns = length_ns - waited_ns;
	int64_t *amounts[] = { &activity->cpu_ns, &activity->queued_ns };

	for (size_t i = 0; i < ARRAY_SIZE(amounts) && is_known(*amounts[i]); i++) {
		int64_t outside_ns = min64(*amounts[i], room_ns);

		*amounts[i] =
			is_in_wait ? scale64(*amounts[i] - outside_ns, end_ns - start_ns, waited_ns)
				   : scale64(outside_ns, end_ns - start_ns, length_ns - waited_ns);
		room_ns -= outside_ns;
	}
	/* That reason was a scan's, and is the wait's alone. */
	if (!is_in_wait && activity->reason != WAIT_CHILD && activity->reason != WAIT_SPAWN &&
	    activity->reason != WAIT_TIMER)
		activity->reason = WAIT_UNKNOWN;
	activity->cpu_ns = is_in_wait ? known_or(activity->cpu_ns, 0) : activity->cpu_ns;
	activity->start_ns = start_ns;
	activity->end_ns = end_ns;
}

/* A timed wait in which the thread hardly ran is as good as a pair of switch records. */
static void make_exact(struct activity *activity, const struct call_record *record)
{
	if (activity->state != STATE_MIXED || record->is_inferred || !divides_activities(record) ||
	    activity->cpu_ns > (activity->end_ns - activity->start_ns) / 8)
		return;
	activity->state = STATE_BLOCKED;
	activity->start_ns = record->start_ns;
	activity->end_ns = call_return_ns(record);
	activity->queued_ns = min64(known_or(activity->queued_ns, 0), record->total_ns);
	activity->cpu_ns = UNKNOWN;
}

static void describe(struct activity *activity, const struct call_record *record)
{
	/* The kernel's own account of a wake-up stands. */
	if (activity->waking != WAKING_UNSEEN) {
		if (activity->reason == WAIT_POLL || activity->reason == WAIT_UNKNOWN)
			activity->reason = record->reason;
		return;
	}
	if (activity->reason != WAIT_STOPPED && activity->reason != WAIT_KERNEL)
		activity->reason = record->reason;
	if (record->call == CALL_SLEEP && !record->is_inferred)
		return;
	activity->may_be_polling = record->outcome == OUTCOME_TIMED_OUT &&
				   record->total_ns / record->count <= LONGEST_POLLING_SLEEP;
	if (record->outcome == OUTCOME_TIMED_OUT && !record->is_inferred) {
		activity->waking = WAKING_OWN;
		activity->peer = NO_ID;
	} else if (activity->state == STATE_BLOCKED && record->woken_ns > activity->start_ns &&
		   record->woken_ns <= activity->end_ns) {
		activity->waking = WAKING_BY_THREAD;
		activity->waker = record->waker;
		activity->queued_ns = activity->end_ns - record->woken_ns;
	}
}

struct nearby_call *thread_calls_refine(const struct thread_calls *calls, struct activity *activity,
					int64_t time_ns)
{
	bool may_wait = activity->state == STATE_BLOCKED || activity->state == STATE_MIXED;
	struct nearby_calls *nearby = may_wait ? thread_calls_of(calls, activity->thread) : NULL;

	if (!nearby || time_ns <= activity->start_ns || time_ns > activity->end_ns)
		return NULL;
	if (activity->state == STATE_MIXED)
		narrow(nearby, activity, time_ns);
	struct nearby_call *call = best_fit(nearby, activity, time_ns);

	if (call) {
		make_exact(activity, &call->record);
		describe(activity, &call->record);
	}
	return call;
}
