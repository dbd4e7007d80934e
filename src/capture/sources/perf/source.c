#include "capture/sources/perf/source.h"

#include "capture/sources/bpf/source.h"

enum {
	SAW_RECORD,
	SAW_END, /* perf will report no more, though the job goes on */
};

static void emit_sched(struct tracker *tracker, const struct tracked *thread,
		       enum sched_state state, int64_t cpu)
{
	struct event event = tracker_event(tracker, EVENT_SCHED, thread);

	event.sched.state = state;
	event.sched.cpu = cpu;
	tracker_emit(tracker, &event);
}

static void track_fork(struct tracker *tracker, const struct perf_record *record)
{
	struct tracked *parent = tracker_find_process(tracker, record->parent_pid);
	struct tracked *creator = tracker_find(tracker, record->parent_tid) ?: parent;
	struct tracked *born = tracker_find_process(tracker, record->tid);

	if (record->pid != record->tid) {
		/* Scans tell of all the threads of a daemon, since perf missed the first. */
		if (!parent || !parent->thread_count)
			return;
		born = tracker_start_thread(tracker, record->tid, creator);
		parent->thread_count++;
	} else {
		if (!born || born->birth_seen_by & CAPTURE_PERF || born->has_exited)
			born = tracker_start_process(tracker, record->pid, creator, 0, true);
		born->thread_count = 1;
	}
	born->birth_seen_by |= CAPTURE_PERF;
	born->is_followed = true;
	emit_sched(tracker, born, SCHED_RUNNABLE, UNKNOWN);
}

/* A thread that execs takes over the id of the first thread, and gets no exit record of its own. */
static void become_first_thread(struct tracker *tracker, struct tracked *process)
{
	vector_for_each(tracked, &tracker->all)
		if ((*tracked)->pid == process->pid && *tracked != process)
			tracker_retire(tracker, *tracked);
	process->is_followed = true;
	process->thread_count = 1;
	emit_sched(tracker, process, SCHED_RUNNING, UNKNOWN);
}

static void track_exec(struct tracker *tracker, struct tracked *process, const char *name)
{
	if (!process->is_followed)
		become_first_thread(tracker, process);
	if (process->exec_phase == EXEC_PENDING)
		process->exec_phase = EXEC_LACKS_ARGV;
	else
		tracker_exec(tracker, process, bytes_of(name), EXEC_LACKS_ARGV);
}

static void track_exit(struct tracker *tracker, struct tracked *process, struct tracked *thread)
{
	bool is_last = --process->thread_count <= 0;

	thread->is_followed = false;
	if (thread != process)
		tracker_retire(tracker, thread);
	else if (!is_last)
		emit_sched(tracker, process, SCHED_BLOCKED, UNKNOWN);
	if (!is_last)
		return;
	emit_sched(tracker, process, SCHED_UNTRACKED, UNKNOWN);
	/* begin_new_exec() detaches perf from a setuid program with what looks like an exit. */
	if (!process->is_setuid)
		tracker_exit(tracker, process, UNKNOWN);
}

void perf_source_track_record(struct tracker *tracker, const struct perf_record *record)
{
	struct tracked *process = tracker_find_process(tracker, record->pid);
	struct tracked *thread = tracker_find(tracker, record->tid);

	if (record->kind == PERF_FORK)
		track_fork(tracker, record);
	else if (process && record->kind == PERF_EXEC)
		track_exec(tracker, process, record->name);
	else if (!process || !thread || !thread->is_followed)
		return;
	else if (record->kind == PERF_EXIT)
		track_exit(tracker, process, thread);
	else if (record->kind == PERF_SWITCH_IN)
		emit_sched(tracker, thread, SCHED_RUNNING, record->cpu);
	else
		emit_sched(tracker, thread,
			   record->kind == PERF_PREEMPTED ? SCHED_RUNNABLE : SCHED_BLOCKED,
			   UNKNOWN);
}

static void track_end(struct tracker *tracker)
{
	vector_for_each(entry, &tracker->all) {
		struct tracked *tracked = *entry;

		if (tracked->pid != tracked->tid)
			tracker_retire(tracker, tracked);
		else if (tracked->thread_count > 0 && !tracked->is_over)
			emit_sched(tracker, tracked, SCHED_UNTRACKED, UNKNOWN);
		tracked->is_followed = false;
		tracked->thread_count = 0;
	}
}

static void track(struct sources *sources, int kind, struct bytes record)
{
	if (kind == SAW_END)
		track_end(sources->tracker);
	else
		perf_source_track_record(sources->tracker, (const void *)record.data);
}

void perf_source_add_record(void *context, const struct perf_record *record, struct bytes bytes)
{
	struct sources *sources = context;

	if (!sources->bpf && !sources->joins_late)
		sources_push(sources, LIVE_PERF, SAW_RECORD, record->time_ns, BYTES_AT(record),
			     NO_BYTES);
}

bool perf_source_has_borrowed_memory(const struct sources *sources)
{
	return sources->perf && sources->perf->session->has_borrowed_memory;
}

void perf_source_yield(struct sources *sources)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	sources_drain_samples(sources);
	perf_session_stop(sources->perf->session);
	if (!sources->bpf)
		sources_push(sources, LIVE_PERF, SAW_END, now_ns, NO_BYTES, NO_BYTES);
	sources->perf->has_yielded = true;
}

static void begin(struct sources *sources, struct event_queue *gaps)
{
	const struct error *failure = sources->perf->session->sampling_failure;

	if (failure)
		event_queue_add_gap_as(gaps, 0, GAP_STACKS_UNAVAILABLE, 1, "native stacks: %s. %s",
				       failure->message, failure->remedy ?: "");
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	const struct rings *tasks = &sources->perf->session->tasks;

	totals[GAP_PERF_LOST] += rings_lost(tasks);
	totals[GAP_CPUS_UNWATCHED] += rings_missed_cpus(tasks);
	totals[GAP_PERF_YIELDED] += sources->perf->has_yielded;
}

static void destroy(struct sources *sources)
{
	perf_session_destroy(sources->perf->session);
	free(sources->perf);
}

void perf_source_start(struct sources *sources, const pid_t *threads, size_t count,
		       int64_t sample_rate)
{
	static const struct live_source live = {
		.begin = begin, .track = track, .count_losses = count_losses, .destroy = destroy
	};
	struct perf_session *session = NULL;
	AUTO_FREE struct perf_target *targets = xcalloc(count, sizeof(*targets));

	for (size_t i = 0; i < count; i++)
		targets[i].id = threads[i];
	struct perf_plan plan = {
		.targets = { targets, count },
		.is_job = !sources->joins_late,
		.rate = sample_rate,
		.omits_switches = sources->bpf,
		.filter_fd = sources->bpf ? bpf_session_sample_filter(sources->bpf->session) : 0,
	};

	if (!sources_note_start(sources, CAPTURE_PERF, perf_session_create(&plan, &session)))
		return;
	sources->live[LIVE_PERF] = &live;
	sources->perf = xcalloc(1, sizeof(*sources->perf));
	sources->perf->session = session;
	rings_watch(&session->tasks, sources->epoll_fd, 0);
}
