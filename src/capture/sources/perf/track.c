/* Turns perf's records into events. */
#include "capture/tracker/tracker.h"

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
		if (!parent)
			return;
		born = tracker_start_thread(tracker, record->tid, creator);
		parent->thread_count++;
	} else {
		if (!born || born->perf_saw_birth || born->has_exited)
			born = tracker_start_process(tracker, record->pid, creator, 0, true);
		born->thread_count = 1;
	}
	born->perf_saw_birth = true;
	born->perf_follows = true;
	emit_sched(tracker, born, SCHED_RUNNABLE, UNKNOWN);
}

/* A thread that execs takes over the id of the first thread, and gets no exit record of its own. */
static void become_first_thread(struct tracker *tracker, struct tracked *process)
{
	vector_for_each(tracked, &tracker->all)
		if ((*tracked)->pid == process->pid && *tracked != process)
			tracker_end_thread(tracker, *tracked);
	process->perf_follows = true;
	process->thread_count = 1;
	emit_sched(tracker, process, SCHED_RUNNING, UNKNOWN);
}

static void track_exec(struct tracker *tracker, struct tracked *process, const char *name)
{
	if (!process->perf_follows)
		become_first_thread(tracker, process);
	if (process->exec_phase == EXEC_PENDING)
		process->exec_phase = EXEC_LACKS_ARGV;
	else
		tracker_exec(tracker, process, bytes_of(name), EXEC_LACKS_ARGV);
}

static void track_exit(struct tracker *tracker, struct tracked *process, struct tracked *thread)
{
	bool is_last = --process->thread_count <= 0;

	thread->perf_follows = false;
	if (thread != process)
		tracker_end_thread(tracker, thread);
	else if (!is_last)
		emit_sched(tracker, process, SCHED_BLOCKED, UNKNOWN);
	if (!is_last)
		return;
	emit_sched(tracker, process, SCHED_UNTRACKED, UNKNOWN);
	/* begin_new_exec() detaches perf from a setuid program with what looks like an exit. */
	if (!process->is_setuid)
		tracker_exit(tracker, process, UNKNOWN);
}

void track_perf_record(struct tracker *tracker, const struct perf_record *record)
{
	struct tracked *process = tracker_find_process(tracker, record->pid);
	struct tracked *thread = tracker_find(tracker, record->tid);

	if (record->kind == PERF_FORK)
		track_fork(tracker, record);
	else if (process && record->kind == PERF_EXEC)
		track_exec(tracker, process, record->name);
	else if (!process || !thread || !thread->perf_follows)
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

void track_perf_end(struct tracker *tracker)
{
	vector_for_each(entry, &tracker->all) {
		struct tracked *tracked = *entry;

		if (tracked->pid != tracked->tid)
			tracker_end_thread(tracker, tracked);
		else if (tracked->thread_count > 0 && !tracked->is_over)
			emit_sched(tracker, tracked, SCHED_UNTRACKED, UNKNOWN);
		tracked->perf_follows = false;
		tracked->thread_count = 0;
	}
}
