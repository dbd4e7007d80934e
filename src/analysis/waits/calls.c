#include "analysis/waits/calls.h"

/* How far from its due time a timeout may seem to end, when both times are estimates. */
#define TIMEOUT_SLACK (2 * MILLISECOND)

/* A sleep that the probe announced, or any wait that a scan found. */
struct open_wait {
	struct call_record record;
	int64_t seen_ns;
	int64_t due_ns; /* the earliest that its timeout could expire, or UNKNOWN */
	int64_t cpu_ns; /* these two are the thread's by `seen_ns`, or UNKNOWN */
	int64_t runqueue_ns;
	/* A switch has shown its end. It stays open until the next wait, as the probe may report
	 * it. */
	bool has_returned;
	int64_t returned_ns;
};

void calls_init(struct calls *calls)
{
	*calls = (struct calls){ 0 };
	spill_init(&calls->log, sizeof(struct call_record));
	spill_init(&calls->child_waits, sizeof(struct call_record));
}

void calls_deinit(struct calls *calls)
{
	objects_deinit(&calls->objects);
	spill_deinit(&calls->log);
	spill_deinit(&calls->child_waits);
	vector_deinit(&calls->totals);
	keyed_vector_deinit(&calls->open);
	between_scans_deinit(&calls->between_scans);
}

static void log_record(struct calls *calls, struct call_record record)
{
	const struct object *object = objects_get(&calls->objects, record.object);

	record.reason = call_reason(record.call, record.outcome, object->kind, object->writes);
	bool is_reaped = record.call == CALL_CHILD && record.is_inferred &&
			 record.outcome != OUTCOME_PENDING;

	spill_push(is_reaped ? &calls->child_waits : &calls->log, &record);
}

static struct call_record record_of(int64_t call, thread_id thread, int64_t start_ns)
{
	return (struct call_record){
		.start_ns = max64(start_ns, 0),
		.bytes = UNKNOWN,
		.woken_ns = UNKNOWN,
		.thread = thread,
		.waker = NO_ID,
		.object = NO_ID,
		.count = 1,
		.call = (uint64_t)call < CALL_END ? (enum call)call : CALL_UNKNOWN,
	};
}

/* It returned at about `return_ns`, which is known at `now_ns`. */
static void log_wait(struct calls *calls, const struct open_wait *wait, int64_t return_ns,
		     int64_t now_ns)
{
	struct call_record record = wait->record;

	return_ns = wait->has_returned ? wait->returned_ns : return_ns;
	record.end_ns = now_ns;
	record.total_ns = max64(min64(return_ns, now_ns) - record.start_ns, 0);
	if (is_known(wait->due_ns) && return_ns >= wait->due_ns - TIMEOUT_SLACK &&
	    record.outcome == OUTCOME_DONE)
		record.outcome = OUTCOME_TIMED_OUT;
	/* An event loop, such as Go's, watches all its sockets even when it only sleeps. */
	if (record.outcome == OUTCOME_TIMED_OUT && record.call == CALL_EPOLL)
		record.object = NO_ID;
	record.has_timeout = is_known(wait->due_ns);
	log_record(calls, record);
}

static void close_wait(struct calls *calls, thread_id thread, int64_t return_ns, int64_t now_ns)
{
	const struct open_wait *wait = keyed_vector_find(&calls->open, thread);

	if (!wait)
		return;
	log_wait(calls, wait, max64(return_ns, wait->seen_ns), now_ns);
	keyed_vector_remove(&calls->open, thread);
}

static void open_sleep(struct calls *calls, const struct event *event, thread_id thread)
{
	struct open_wait wait = { record_of(CALL_SLEEP, thread, event->time), event->time,
				  UNKNOWN };

	if (is_known(event->wait.length_ns))
		wait.due_ns = add_known(event->time, event->wait.length_ns);
	keyed_vector_add(&calls->open, thread, wait);
}

static void open_seen_wait(struct calls *calls, const struct activity *current,
			   const struct event *event)
{
	/* The probe may have heard from the thread since the last scan. */
	int64_t start_ns =
		current->state == STATE_BLOCKED
			? current->start_ns
			: max64(event->time - known_or(event->wait.age_ns, 0), current->start_ns);
	struct open_wait wait = { record_of(event->wait.call, current->thread, start_ns),
				  event->time, UNKNOWN, UNKNOWN, UNKNOWN };

	wait.record.object = id_map_find(&calls->objects.numbers, event->wait.object);
	wait.record.is_inferred = true;
	if (is_known(event->wait.length_ns))
		wait.due_ns = add_known(event->wait.is_deadline == 1 ? event->time : start_ns,
					event->wait.length_ns);
	if (wait.record.call != CALL_UNKNOWN &&
	    (current->state == STATE_BLOCKED || current->state == STATE_MIXED))
		keyed_vector_add(&calls->open, current->thread, wait);
}

static void add_timed_calls(struct calls *calls, const struct tree *tree, const struct event *event,
			    thread_id thread)
{
	const struct open_wait *seen = keyed_vector_find(&calls->open, thread);
	struct call_record record = record_of(event->calls.call, thread,
					      event->time - known_or(event->calls.age_ns, 0));

	if (record.call == CALL_UNKNOWN || event->calls.count < 1 ||
	    (uint64_t)event->calls.outcome >= OUTCOME_END)
		return;
	record.end_ns = event->time;
	record.total_ns = clamp64(event->calls.total_ns, 0, record.end_ns - record.start_ns);
	record.bytes = event->calls.bytes;
	record.object = id_map_find(&calls->objects.numbers, event->calls.object);
	record.count = (uint32_t)min64(event->calls.count, UINT32_MAX);
	record.outcome = (enum call_outcome)event->calls.outcome;
	record.waker = record.count == 1 ? tree_thread_of(tree, event->calls.waker) : NO_ID;
	if (record.waker != NO_ID)
		record.woken_ns =
			max64(event->time - known_or(event->calls.wake_age_ns, 0), record.start_ns);
	/* A scan saw one of these very calls, and may have learnt more of its object. */
	if (seen && seen->record.is_inferred && seen->seen_ns >= record.start_ns &&
	    (record.count == 1 || seen->record.call == record.call)) {
		record.object = record.object == NO_ID ? seen->record.object : record.object;
		keyed_vector_remove(&calls->open, thread);
	}
	log_record(calls, record);
}

/* What the thread has gained since it was found waiting is taken to have come last. */
static void add_reading(struct calls *calls, thread_id thread, int64_t now_ns,
			struct cpu_reading reading)
{
	struct open_wait *wait = keyed_vector_find(&calls->open, thread);

	if (!wait || !wait->record.is_inferred || !is_known(reading.cpu_ns))
		return;
	if (!is_known(wait->cpu_ns)) {
		wait->cpu_ns = reading.cpu_ns;
		wait->runqueue_ns = reading.runqueue_ns;
	}
	if (reading.cpu_ns <= wait->cpu_ns)
		return;
	int64_t busy_ns = reading.cpu_ns - wait->cpu_ns;

	if (is_known(wait->runqueue_ns) && reading.runqueue_ns > wait->runqueue_ns)
		busy_ns = add_known(busy_ns, reading.runqueue_ns - wait->runqueue_ns);
	close_wait(calls, thread, now_ns - busy_ns, now_ns);
}

/*
 * Two scans in a row have found a thread in the same call on the same object. If it was mostly
 * blocked in between, each of its arrivals on a core is taken to have ended one such call.
 */
static bool is_repeated(const struct calls *calls, const struct open_wait *open,
			const struct event *event)
{
	return event->kind == EVENT_SEEN_WAITING && open && event->wait.arrivals > 1 &&
	       is_known(event->wait.busy_ns) &&
	       event->wait.busy_ns < (event->time - open->seen_ns) / 2 &&
	       event->wait.call == open->record.call && open->record.call != CALL_FUTEX &&
	       open->record.object != NO_ID &&
	       open->record.object == id_map_find(&calls->objects.numbers, event->wait.object);
}

/* The wait that the scan has found stays open, from now on. */
static void log_repeats(struct calls *calls, struct open_wait *open, const struct event *event)
{
	struct call_record record = open->record;

	record.end_ns = event->time;
	record.total_ns = max64(record.end_ns - record.start_ns - event->wait.busy_ns, 0);
	record.count = (uint32_t)min64(event->wait.arrivals, UINT32_MAX);
	log_record(calls, record);
	open->record.start_ns = open->seen_ns = event->time;
	open->due_ns = is_known(event->wait.length_ns)
			       ? add_known(event->time, event->wait.length_ns)
			       : UNKNOWN;
	open->cpu_ns = open->runqueue_ns = UNKNOWN;
}

static void add_wait(struct calls *calls, const struct lane *lane, const struct event *event)
{
	thread_id thread = lane->current.thread;
	struct open_wait *open = keyed_vector_find(&calls->open, thread);

	if (event->kind == EVENT_SEEN_WAITING && open && !open->record.is_inferred)
		return;
	if (is_repeated(calls, open, event)) {
		log_repeats(calls, open, event);
		return;
	}
	close_wait(calls, thread, event->time, event->time);
	if (event->kind == EVENT_SEEN_WAITING)
		open_seen_wait(calls, &lane->current, event);
	else if (lane->declared == WAIT_TIMER)
		open_sleep(calls, event, thread);
}

static void add_switch(struct calls *calls, struct open_wait *wait, const struct event *event)
{
	if (!wait->has_returned)
		wait->returned_ns = event->time;
	wait->has_returned = true;
	if (event->sched.state != SCHED_RUNNING && event->sched.state != SCHED_RUNNABLE)
		close_wait(calls, wait->record.thread, event->time, event->time);
}

static void add_between_scans(struct calls *calls, const struct lane *lane,
			      const struct event *event)
{
	struct unnamed_waits waits = between_scans_add(&calls->between_scans, lane, event);

	if (!waits.count)
		return;
	struct call_record record = record_of(waits.call, lane->current.thread, waits.first_ns);

	record.end_ns = event->time;
	record.total_ns = clamp64(waits.total_ns, 0, record.end_ns - record.start_ns);
	record.object = id_map_find(&calls->objects.numbers, waits.object);
	record.count = (uint32_t)min64(waits.count, UINT32_MAX);
	record.is_inferred = true;
	if (record.call != CALL_UNKNOWN)
		log_record(calls, record);
}

void calls_add(struct calls *calls, const struct timeline *timeline, const struct event *event,
	       thread_id thread)
{
	objects_add(&calls->objects, timeline->tree, event, thread);
	if (thread == NO_ID)
		return;
	const struct lane *lane = &timeline->lanes.items[thread];
	struct open_wait *open = calls->open.count ? keyed_vector_find(&calls->open, thread) : NULL;
	bool has_woken = open && open->record.is_inferred && event->kind == EVENT_SCHED;
	/* A scan that finds an exec reports it after the new program's wait. */
	bool is_new_program = open && event->kind == EVENT_EXEC && open->seen_ns < event->time;

	if (event->kind == EVENT_WAIT || event->kind == EVENT_SEEN_WAITING)
		add_wait(calls, lane, event);
	else if (event->kind == EVENT_CALLS)
		add_timed_calls(calls, timeline->tree, event, thread);
	else if (has_woken)
		add_switch(calls, open, event);
	else if (event->kind == EVENT_THREAD_END || is_new_program)
		close_wait(calls, thread, event->time, event->time);
	if (open && lane->current.state == STATE_MIXED)
		add_reading(calls, thread, event->time, timeline_reading_in(lane, event));
	add_between_scans(calls, lane, event);
}

void calls_finish(struct calls *calls, const struct tree *tree, int64_t last_ns)
{
	vector_for_each(wait, &calls->open) {
		if (!wait->has_returned &&
		    !is_known(tree_process_of(tree, wait->record.thread)->end_ns))
			wait->record.outcome = OUTCOME_PENDING;
		log_wait(calls, wait, tree->threads.items[wait->record.thread].end_ns, last_ns);
	}
	keyed_vector_deinit(&calls->open);
	objects_finish(&calls->objects);
}
