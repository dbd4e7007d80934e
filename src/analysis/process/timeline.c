#include "analysis/process/timeline.h"

/*
 * The kernel counts a stay on the CPU or in the queue when it ends, so a reading can hold time from
 * before the previous one. Up to this much of what does not fit an activity is kept for the next.
 */
#define ACCOUNTING_LAG (20 * MILLISECOND)

/* How a process's activities fit its totals. */
struct unplaced {
	int64_t claimed_ns; /* the CPU time in all of them, which may be more than it used */
	/* Without switch records: what the totals hold beyond them, and where that may go. */
	int64_t cpu_ns;
	int64_t queued_ns;
	int64_t room_ns;
};

void timeline_init(struct timeline *timeline, struct tree *tree)
{
	*timeline = (struct timeline){ .tree = tree };
	spill_init(&timeline->closed, sizeof(struct activity));
	spill_init(&timeline->last, sizeof(struct activity));
}

void timeline_deinit(struct timeline *timeline)
{
	vector_deinit(&timeline->lanes);
	spill_deinit(&timeline->closed);
	spill_deinit(&timeline->last);
	free(timeline->tree->unplaced);
	timeline->tree->unplaced = NULL;
}

const char *state_name(enum state state)
{
	static const char *const names[STATE_COUNT] = { "running", "runnable", "blocked",
							"unknown" };

	return names[state];
}

static void add_to_process(struct timeline *timeline, const struct activity *activity,
			   int64_t end_ns)
{
	struct process *process = tree_process_of(timeline->tree, activity->thread);

	if (activity->state == STATE_RUNNING)
		process->on_cpu_ns = add_known(process->on_cpu_ns, end_ns - activity->start_ns);
	else if (activity->state == STATE_RUNNABLE)
		process->preempted_ns =
			add_known(process->preempted_ns, end_ns - activity->start_ns);
	else if (is_known(activity_woken_ns(activity)))
		process->preempted_ns = add_known(process->preempted_ns, activity->queued_ns);
	else if (activity->state == STATE_BLOCKED)
		process->wake_count++;
}

static void close_activity(struct timeline *timeline, struct lane *lane, int64_t time_ns,
			   enum state state)
{
	lane->current.end_ns = time_ns;
	lane->current.child = lane->newest_child;
	add_to_process(timeline, &lane->current, time_ns);
	if (time_ns > lane->current.start_ns)
		spill_push(&timeline->closed, &lane->current);
	lane->current.start_ns = time_ns;
	lane->current.cpu_ns = lane->current.queued_ns = UNKNOWN;
	lane->current.state = state;
	lane->current.reason = lane->declared;
	lane->current.waking = WAKING_UNSEEN;
}

static void add_thread(struct timeline *timeline, const struct event *event, thread_id id)
{
	const struct thread *thread = &timeline->tree->threads.items[id];
	const struct process *process = tree_process_of(timeline->tree, id);

	vector_push(&timeline->lanes, (struct lane){
					      .current = { .start_ns = thread->start_ns,
							   .cpu_ns = UNKNOWN,
							   .queued_ns = UNKNOWN,
							   .due_ns = UNKNOWN,
							   .thread = id,
							   .state = STATE_MIXED },
					      .seen_waiting_ns = UNKNOWN,
					      .last_due_ns = -SECOND,
					      .newest_child = NO_ID,
					      .has_baseline = !process->was_followed,
				      });
	struct lane *first = &timeline->lanes.items[process->first_thread];

	if (id != process->first_thread && first->current.state == STATE_MIXED)
		first->has_siblings = timeline->lanes.items[id].has_siblings = true;
	if (event->kind == EVENT_PROCESS_START && thread->creator != NO_ID &&
	    !process->is_remote_command)
		timeline->lanes.items[thread->creator].newest_child = thread->process;
}

static enum wait_reason reason_from(int64_t value)
{
	return (uint64_t)value < WAIT_REASON_END ? (enum wait_reason)value : WAIT_UNKNOWN;
}

static void add_waking(struct tree *tree, struct activity *wait, const struct event *event)
{
	wait->reason = reason_from(event->sched.reason) ?: wait->reason;
	if (!is_known(event->sched.queued_ns))
		return;
	wait->queued_ns = min64(event->sched.queued_ns, event->time - wait->start_ns);
	if (event->sched.waker == TRACK_JOB) {
		wait->waking = WAKING_OWN;
		wait->peer = event->text.size ? strings_intern(tree->strings, event->text) : NO_ID;
		return;
	}
	wait->waker = tree_thread_of(tree, event->sched.waker);
	wait->waking = wait->waker == NO_ID ? WAKING_UNSEEN : WAKING_BY_THREAD;
}

static void add_switch(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	static const enum state states[] = {
		[SCHED_RUNNING] = STATE_RUNNING, [SCHED_RUNNABLE] = STATE_RUNNABLE,
		[SCHED_BLOCKED] = STATE_BLOCKED, [SCHED_UNTRACKED] = STATE_MIXED,
		[SCHED_ENDED] = STATE_MIXED,
	};
	bool was_blocked = lane->current.state == STATE_BLOCKED;

	if ((uint64_t)event->sched.state >= ARRAY_SIZE(states))
		return;
	if (was_blocked && event->sched.state != SCHED_BLOCKED)
		add_waking(timeline->tree, &lane->current, event);
	close_activity(timeline, lane, event->time, states[event->sched.state]);
	if (event->sched.state == SCHED_BLOCKED)
		lane->current.reason = reason_from(event->sched.reason) ?: lane->declared;
	lane->has_exact_end = event->sched.state == SCHED_ENDED;
	if (was_blocked) /* vfork holds its caller once */
		lane->newest_child = NO_ID;
	lane->used_cpu_ns =
		known_or(tree_process_of(timeline->tree, lane->current.thread)->on_cpu_ns, 0);
	lane->used_queued_ns = UNKNOWN;
	lane->has_siblings = lane->has_baseline = false;
}

/* Takes from a running total what fits in `room`, or all if that would leave too much behind. */
static int64_t take_from_total(int64_t *used, int64_t reading, int64_t room)
{
	int64_t gained = max64(reading - *used, 0);
	int64_t taken = gained - room > ACCOUNTING_LAG ? gained : min64(gained, room);

	*used += taken;
	return taken;
}

struct cpu_reading timeline_reading_in(const struct lane *lane, const struct event *event)
{
	if (event->kind == EVENT_USAGE && !lane->has_siblings)
		return (struct cpu_reading){ event->usage.own.cpu_ns, event->usage.runqueue_ns };
	if (event->kind == EVENT_THREAD_USAGE && lane->has_siblings)
		return (struct cpu_reading){ event->thread_usage.cpu_ns,
					     event->thread_usage.runqueue_ns };
	if (event->kind == EVENT_CALLS && (lane->has_siblings || lane->has_baseline))
		return (struct cpu_reading){ event->calls.cpu_ns, UNKNOWN };
	return (struct cpu_reading){ UNKNOWN, UNKNOWN };
}

static void add_reading(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	struct cpu_reading reading = timeline_reading_in(lane, event);
	struct activity *activity = &lane->current;
	int64_t length_ns = event->time - activity->start_ns;

	if (activity->state != STATE_MIXED || lane->has_exact_end || !is_known(reading.cpu_ns))
		return;
	/* Switch records have told of some of this already. */
	if (lane->has_siblings && !lane->has_baseline) {
		lane->has_baseline = true;
		lane->used_cpu_ns = reading.cpu_ns;
		lane->used_queued_ns = reading.runqueue_ns;
		close_activity(timeline, lane, event->time, STATE_MIXED);
		return;
	}
	activity->cpu_ns = take_from_total(&lane->used_cpu_ns, reading.cpu_ns, length_ns);
	if (is_known(lane->used_queued_ns) && is_known(reading.runqueue_ns))
		activity->queued_ns = take_from_total(&lane->used_queued_ns, reading.runqueue_ns,
						      max64(length_ns - activity->cpu_ns, 0));
	else
		lane->used_queued_ns = reading.runqueue_ns;

	/* A wait that a scan found goes on for as long as the thread uses no more CPU. */
	bool goes_on = lane->seen_waiting_ns == event->time || !activity->cpu_ns ||
		       reading.cpu_ns == lane->read_cpu_ns;
	enum wait_reason reason = activity->reason;

	lane->read_cpu_ns = reading.cpu_ns;
	close_activity(timeline, lane, event->time, STATE_MIXED);
	if (goes_on && lane->declared == WAIT_UNKNOWN)
		lane->current.reason = reason;
}

static void add_wait(struct lane *lane, const struct event *event)
{
	enum wait_reason reason = reason_from(event->wait.reason);

	if (event->kind == EVENT_WAIT) {
		bool has_length = is_known(event->wait.length_ns);

		lane->declared = lane->current.reason = reason;
		lane->current.due_ns =
			has_length ? add_known(event->time, event->wait.length_ns) : UNKNOWN;
		lane->current.may_be_polling =
			has_length && event->wait.length_ns <= LONGEST_POLLING_SLEEP &&
			event->time - lane->last_due_ns <= LONGEST_POLLING_SLEEP;
		if (has_length)
			lane->last_due_ns = lane->current.due_ns;
	} else if (lane->declared == WAIT_UNKNOWN || reason == WAIT_STOPPED) {
		lane->current.reason = reason;
		lane->seen_waiting_ns = event->time;
	}
}

static void add_exec(struct timeline *timeline, struct lane *lane, const struct event *event)
{
	struct tree *tree = timeline->tree;
	const struct process *process = tree_process_of(tree, lane->current.thread);

	/* This ends a wait that a signal handler never returned to. */
	lane->declared = WAIT_UNKNOWN;
	if (process->replaced == NO_ID || lane->current.state != STATE_RUNNING)
		return;
	struct program *program = &tree->replaced.items[process->replaced];

	/* With no reading at the exec, the switches tell what the program had used. */
	if (!is_known(program->faults))
		program->cpu_ns =
			max64(program->cpu_ns,
			      add_known(process->on_cpu_ns, event->time - lane->current.start_ns));
}

static void end_thread(struct timeline *timeline, struct lane *lane, int64_t time_ns)
{
	const struct process *process = tree_process_of(timeline->tree, lane->current.thread);

	/* A scan finds it gone some time after its process has ended, as timeline_finish() knows.
	 */
	if (lane->has_siblings && (is_known(process->exit_ns) || is_known(process->reap_ns)))
		return;
	if (lane->has_siblings && lane->current.reason != WAIT_UNKNOWN)
		lane->current.cpu_ns = 0;
	close_activity(timeline, lane, time_ns, STATE_UNKNOWN);
}

void timeline_add(struct timeline *timeline, const struct event *event, thread_id thread)
{
	if (thread == timeline->lanes.count) {
		add_thread(timeline, event, thread);
		return;
	}
	struct lane *lane = &timeline->lanes.items[thread];
	int64_t end_ns = timeline->tree->threads.items[thread].end_ns;

	if (event->kind == EVENT_THREAD_END && end_ns == event->time)
		end_thread(timeline, lane, event->time);
	else if (is_known(end_ns))
		return;
	else if (event->kind == EVENT_SCHED)
		add_switch(timeline, lane, event);
	else if (event->kind == EVENT_WAIT || event->kind == EVENT_SEEN_WAITING)
		add_wait(lane, event);
	else if (event->kind == EVENT_EXEC)
		add_exec(timeline, lane, event);
	else
		add_reading(timeline, lane, event);
}

/* Nothing is known of a remote process after its command, and nothing is guessed. */
static int64_t horizon_of(const struct tree *tree, const struct process *process)
{
	return process_is_remote(process)
		       ? max64(tree_readings_of(tree, process)->last_seen_ns, process->reap_ns)
		       : INT64_MAX;
}

void timeline_stop(struct timeline *timeline, int64_t time_ns)
{
	vector_for_each(lane, &timeline->lanes) {
		const struct process *process =
			tree_process_of(timeline->tree, lane->current.thread);
		bool is_over = process->is_gone || is_known(process->reap_ns);

		/* If it is over and yet has an open activity, the records of its end were lost. */
		if (is_over && lane->current.state != STATE_MIXED)
			lane->current.state = STATE_UNKNOWN;
		add_to_process(timeline, &lane->current,
			       clamp64(horizon_of(timeline->tree, process), lane->current.start_ns,
				       time_ns));
	}
}

static int64_t end_of(const struct process *process, const struct readings *readings,
		      const struct lane *lane)
{
	int64_t end_ns = process->exit_ns;

	if (lane->has_exact_end)
		return lane->current.start_ns;
	/* The kernel works for it after that too, freeing its memory and closing its files. */
	if (is_known(end_ns) && (end_ns <= lane->current.start_ns || lane->has_siblings)) {
		int64_t used_ns = max64(lane->used_cpu_ns, readings->sampled.cpu_ns);

		end_ns = add_known(max64(end_ns, lane->current.start_ns),
				   max64(process->own.cpu_ns - used_ns, 0));
	}
	if (is_known(process->reap_ns))
		end_ns = min64(known_or(end_ns, INT64_MAX), process->reap_ns);
	else if (!is_known(end_ns) && process->is_gone)
		end_ns = readings->last_seen_ns;
	return is_known(end_ns) ? max64(end_ns, lane->current.start_ns) : UNKNOWN;
}

/*
 * A first thread's last activity holds all of its process's CPU time that its own readings do not.
 * This takes out what the others' readings hold. The rest goes to those that were last seen at
 * work.
 */
static void share_last_cpu(struct timeline *timeline)
{
	for (int is_for_the_rest = 0; is_for_the_rest < 2; is_for_the_rest++) {
		vector_for_each(lane, &timeline->lanes) {
			struct activity *last = &lane->current;
			thread_id first =
				tree_process_of(timeline->tree, last->thread)->first_thread;
			int64_t *left_ns = &timeline->lanes.items[first].current.cpu_ns;

			if (!lane->has_siblings || last->thread == first || !is_known(*left_ns))
				continue;
			if (!is_for_the_rest) {
				*left_ns = max64(*left_ns - lane->used_cpu_ns, 0);
			} else if (last->state == STATE_MIXED) {
				last->cpu_ns =
					last->reason == WAIT_UNKNOWN
						? min64(*left_ns, last->end_ns - last->start_ns)
						: 0;
				*left_ns -= last->cpu_ns;
			}
		}
	}
}

/* How long a thread waited for a core after it was woken. Without BPF, no record says. */
static int64_t wake_up_ns(const struct activity *activity, const struct process *process)
{
	if (is_known(activity_woken_ns(activity)))
		return activity->queued_ns;
	/* The run-queue time that preemption does not explain. */
	int64_t total_ns =
		max64(known_or(process->runqueue_ns, 0) - known_or(process->preempted_ns, 0), 0);

	if (activity->reason == WAIT_TIMER && is_known(activity->due_ns))
		return clamp64(activity->end_ns - activity->due_ns, 0, total_ns);
	return activity->state == STATE_BLOCKED ? total_ns / max64(process->wake_count, 1) : 0;
}

static struct split split_by_readings(const struct activity *activity,
				      const struct process *process)
{
	int64_t length_ns = activity->end_ns - activity->start_ns;
	/* With no reading of its own, an activity queues in proportion to its share of the CPU. */
	int64_t queued_ns =
		known_or(activity->queued_ns, scale64(known_or(process->runqueue_ns, 0),
						      activity->cpu_ns, process->own.cpu_ns));
	struct split split = { 0 };

	split.ns[STATE_RUNNING] = min64(activity->cpu_ns, length_ns);
	split.ns[STATE_RUNNABLE] = min64(max64(queued_ns, wake_up_ns(activity, process)),
					 length_ns - split.ns[STATE_RUNNING]);

	/* With nothing known of the queue or of a wait, the rest could have been either. */
	bool is_explained = is_known(process->runqueue_ns) || activity->reason != WAIT_UNKNOWN;

	split.ns[is_explained ? STATE_BLOCKED : STATE_UNKNOWN] =
		length_ns - split.ns[STATE_RUNNING] - split.ns[STATE_RUNNABLE];
	return split;
}

void activity_step_back(struct activity *activity, const struct activity *earlier)
{
	int64_t room_ns = max64(activity->end_ns - activity->start_ns - activity->cpu_ns, 0);
	int64_t excess_ns = activity->state == STATE_MIXED ? activity->queued_ns - room_ns : 0;

	*activity = *earlier;
	if (excess_ns > 0 && earlier->state == STATE_MIXED && earlier->reason == WAIT_UNKNOWN)
		activity->queued_ns = add_known(earlier->queued_ns, excess_ns);
}

static struct unplaced *unplaced_of(const struct tree *tree, const struct process *process)
{
	return &tree->unplaced[process - tree->processes.items];
}

/* The threads of one process can use more CPU than their activity is long. */
static int64_t claimed_cpu_ns(const struct activity *activity)
{
	int64_t length_ns = activity->end_ns - activity->start_ns;

	if (activity->state == STATE_MIXED && length_ns)
		return known_or(activity->cpu_ns, 0);
	return activity->state == STATE_RUNNING ? length_ns : 0;
}

/* Adds up what an activity accounts for, and the time in it that nothing explains. */
static void tally_activity(struct timeline *timeline, const struct activity *activity)
{
	struct process *process = tree_process_of(timeline->tree, activity->thread);
	struct unplaced *unplaced = unplaced_of(timeline->tree, process);

	unplaced->claimed_ns = add_known(unplaced->claimed_ns, claimed_cpu_ns(activity));
	if (process->was_followed || timeline->lanes.items[activity->thread].has_siblings ||
	    activity->state != STATE_MIXED || !is_known(activity->cpu_ns))
		return;
	struct split split = split_by_readings(activity, process);

	unplaced->cpu_ns = max64(unplaced->cpu_ns - split.ns[STATE_RUNNING], 0);
	unplaced->queued_ns = max64(unplaced->queued_ns - split.ns[STATE_RUNNABLE], 0);
	if (activity->reason == WAIT_UNKNOWN)
		unplaced->room_ns = add_known(unplaced->room_ns, split.ns[STATE_BLOCKED]);
}

/*
 * A reading lacks the stay that is under way, so the activity that it ends seems partly blocked,
 * and the next has no room for that time if the thread stays busy. The process's totals tell how
 * much.
 */
static void find_unplaced(struct timeline *timeline)
{
	struct tree *tree = timeline->tree;

	tree->unplaced = xcalloc(tree->processes.count, sizeof(*tree->unplaced));
	vector_for_each(process, &tree->processes)
		*unplaced_of(tree, process) =
			(struct unplaced){ .cpu_ns = known_or(process->own.cpu_ns, 0),
					   .queued_ns = known_or(process->runqueue_ns, 0) };
	AUTO_FREE struct activity *reached = xcalloc(timeline->lanes.count, sizeof(*reached));

	vector_for_each(lane, &timeline->lanes) {
		reached[lane->current.thread] = lane->current;
		tally_activity(timeline, &lane->current);
	}
	spill_for_each(struct activity, earlier, &timeline->closed) {
		activity_step_back(&reached[earlier->thread], earlier);
		tally_activity(timeline, &reached[earlier->thread]);
	}
}

int64_t timeline_finish(struct timeline *timeline, int64_t time_ns)
{
	struct tree *tree = timeline->tree;
	int64_t wall_ns = time_ns;

	vector_for_each(process, &tree->processes) {
		struct lane *lane = &timeline->lanes.items[process->first_thread];

		process->end_ns = min64(end_of(process, tree_readings_of(tree, process), lane),
					horizon_of(tree, process));
		process->outlived_command =
			process_is_remote(process) && !is_known(process->end_ns);
		if (process->outlived_command)
			process->end_ns = horizon_of(tree, process);
		if (is_known(process->own.cpu_ns))
			lane->current.cpu_ns = max64(process->own.cpu_ns - lane->used_cpu_ns, 0);
	}
	if (tree->root != NO_ID)
		wall_ns =
			min64(known_or(tree->processes.items[tree->root].end_ns, time_ns), time_ns);
	vector_for_each(process, &tree->processes) {
		process->start_ns = min64(process->start_ns, wall_ns);
		process->end_ns = min64(process->end_ns, wall_ns);
	}
	vector_for_each(lane, &timeline->lanes) {
		struct thread *thread = &tree->threads.items[lane->current.thread];
		int64_t latest_ns =
			known_or(tree->processes.items[thread->process].end_ns, wall_ns);

		thread->start_ns = min64(thread->start_ns, wall_ns);
		thread->end_ns =
			clamp64(known_or(thread->end_ns, latest_ns), thread->start_ns, latest_ns);
		lane->current.end_ns = max64(thread->end_ns, lane->current.start_ns);
		lane->current.child = lane->newest_child;
	}
	vector_deinit(&tree->readings);
	share_last_cpu(timeline);
	find_unplaced(timeline);
	vector_for_each(lane, &timeline->lanes)
		spill_push(&timeline->last, &lane->current);
	return wall_ns;
}

void timeline_drop_lanes(struct timeline *timeline)
{
	vector_deinit(&timeline->lanes);
}

/* Time that nothing explains takes its share of what is unplaced. */
static struct split split_mixed(const struct activity *activity, const struct process *process,
				const struct unplaced *unplaced)
{
	struct split split = split_by_readings(activity, process);

	if (activity->reason != WAIT_UNKNOWN || !unplaced->room_ns)
		return split;
	int64_t unplaced_ns = add_known(unplaced->cpu_ns, unplaced->queued_ns);
	int64_t share_ns = scale64(split.ns[STATE_BLOCKED], min64(unplaced_ns, unplaced->room_ns),
				   unplaced->room_ns);
	int64_t running_ns = share_ns ? scale64(share_ns, unplaced->cpu_ns, unplaced_ns) : 0;

	split.ns[STATE_BLOCKED] -= share_ns;
	split.ns[STATE_RUNNING] += running_ns;
	split.ns[STATE_RUNNABLE] += share_ns - running_ns;
	return split;
}

/* If the records of its leaving the CPU were lost, the accounts show that it ran for far less. */
static struct split split_running(int64_t length_ns, const struct process *process)
{
	int64_t excess_ns = process->on_cpu_ns - known_or(process->own.cpu_ns, process->on_cpu_ns);
	int64_t unknown_ns = excess_ns > max64(ACCOUNTING_LAG, process->own.cpu_ns / 4)
				     ? scale64(length_ns, excess_ns, process->on_cpu_ns)
				     : 0;

	return (struct split){
		{ [STATE_RUNNING] = length_ns - unknown_ns, [STATE_UNKNOWN] = unknown_ns }
	};
}

struct split activity_split(const struct activity *activity, const struct tree *tree)
{
	const struct process *process = tree_process_of(tree, activity->thread);
	int64_t length_ns = activity->end_ns - activity->start_ns;

	if (activity->state == STATE_RUNNING)
		return split_running(length_ns, process);
	if (activity->state == STATE_RUNNABLE)
		return (struct split){ { [STATE_RUNNABLE] = length_ns } };
	if (activity->state == STATE_BLOCKED) {
		int64_t queued_ns = min64(wake_up_ns(activity, process), length_ns);

		return (struct split){
			{ [STATE_RUNNABLE] = queued_ns, [STATE_BLOCKED] = length_ns - queued_ns }
		};
	}
	if (activity->state == STATE_MIXED && is_known(activity->cpu_ns))
		return split_mixed(activity, process, unplaced_of(tree, process));
	return (struct split){ { [STATE_UNKNOWN] = length_ns } };
}

/*
 * Between two switches, a hypervisor or an interrupt can take time that is not charged. And a
 * reading from before the first switch can hold time that the switches count again.
 */
int64_t activity_cpu_ns(const struct activity *activity, const struct tree *tree)
{
	const struct process *process = tree_process_of(tree, activity->thread);
	int64_t claimed_ns = unplaced_of(tree, process)->claimed_ns;

	return is_known(process->own.cpu_ns) && claimed_ns > process->own.cpu_ns
		       ? scale64(claimed_cpu_ns(activity), process->own.cpu_ns, claimed_ns)
		       : claimed_cpu_ns(activity);
}
