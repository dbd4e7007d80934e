/* Turns the BPF programs' records into events. Forks and execs are told as perf would tell them. */
#include <dirent.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/launch/user.h"
#include "capture/sources/bpf/source.h"
#include "capture/sources/peers/program_name.h"
#include "capture/sources/perf/source.h"
#include "capture/sources/proc/syscalls.h"
#include "capture/sources/ptrace/message.h"
#include "capture/sources/ptrace/source.h"

/* Up to this much, a peak that may be the previous program's is near enough, as in the probe. */
#define SMALL_RSS (3 * MIB)

struct accounts {
	struct usage usage;
	int64_t runqueue_ns;
};

struct thread_state {
	bool was_found; /* running, when we came */
	bool is_waiting;
	enum wait_reason wait_reason;
	int64_t wait_start_ns;
	struct accounts thread_accounts;  /* as last read */
	struct accounts process_accounts; /* in a first thread, the sum of all its process's */
};

static struct thread_state *state_of(const struct tracker *tracker, const struct tracked *thread)
{
	return tracker_state(tracker, thread, CAPTURE_BPF);
}

static void begin_wait(const struct tracker *tracker, struct tracked *thread,
		       enum wait_reason reason)
{
	struct thread_state *state = state_of(tracker, thread);

	state->is_waiting = true;
	state->wait_reason = reason;
	state->wait_start_ns = tracker->now_ns;
}

bool bpf_is_in_long_wait(const struct tracker *tracker, const struct tracked *thread)
{
	const struct thread_state *state = state_of(tracker, thread);

	return state->is_waiting && tracker->now_ns - state->wait_start_ns >= LONG_WAIT;
}

static struct event sched_event(const struct tracker *tracker, const struct tracked *thread,
				enum sched_state state)
{
	struct event event = tracker_event(tracker, EVENT_SCHED, thread);

	event.sched.state = state;
	return event;
}

/* A first thread that has died stands for its process, which waited for the `other`, if any. */
static void emit_state(struct tracker *tracker, struct tracked *thread, enum sched_state state,
		       const struct tracked *other)
{
	struct event event = sched_event(tracker, thread, state);

	if (other && other != thread) {
		event.sched.queued_ns = 0;
		event.sched.waker = other->track;
	}
	state_of(tracker, thread)->is_waiting = false;
	tracker_emit(tracker, &event);
}

static void track_fork(struct tracker *tracker, const struct kernel_fork *fork)
{
	perf_source_track_record(tracker, &(struct perf_record){ .kind = PERF_FORK,
								 .pid = fork->pid,
								 .tid = fork->head.tid,
								 .parent_pid = fork->parent_pid,
								 .parent_tid = fork->parent_tid });
}

static void track_exec(struct tracker *tracker, struct tracked *process,
		       const struct kernel_exec *exec, struct bytes argv)
{
	struct perf_record record = { .kind = PERF_EXEC, .pid = process->pid, .tid = process->pid };
	const struct tracked *former = tracker_find(tracker, exec->former_tid);

	if (former != process) {
		emit_state(tracker, process, SCHED_RUNNING, former);
		process->is_followed = false;
		state_of(tracker, process)->thread_accounts =
			former ? state_of(tracker, former)->thread_accounts
			       : (struct accounts){ 0 };
	}
	memcpy(record.name, exec->name, sizeof(record.name) - 1);
	perf_source_track_record(tracker, &record);
	if (argv.size)
		tracker_argv(tracker, process, argv, ARGV_KERNEL);
}

static void add_growth(int64_t *total, int64_t *last_read, int64_t reading)
{
	*total = is_known(reading) ? *total + reading - *last_read : UNKNOWN;
	*last_read = reading;
}

/* Adds to a process's accounts what one of its threads has gained since it was last read. */
static void add_thread_usage(struct accounts *total, struct accounts *last_read,
			     const struct kernel_exit *exit)
{
	add_growth(&total->usage.cpu_ns, &last_read->usage.cpu_ns, exit->own.cpu_ns);
	add_growth(&total->usage.minor_faults, &last_read->usage.minor_faults,
		   exit->own.minor_faults);
	add_growth(&total->usage.major_faults, &last_read->usage.major_faults,
		   exit->own.major_faults);
	add_growth(&total->runqueue_ns, &last_read->runqueue_ns, exit->runqueue_ns);
}

static struct event usage_event(const struct tracker *tracker, const struct tracked *process)
{
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	event.usage.own = state_of(tracker, process)->process_accounts.usage;
	event.usage.runqueue_ns = state_of(tracker, process)->process_accounts.runqueue_ns;
	return event;
}

static void emit_final_usage(struct tracker *tracker, struct tracked *process,
			     const struct kernel_exit *exit)
{
	struct event event = usage_event(tracker, process);
	int64_t peak_bytes = exit->max_rss_pages * getpagesize();

	/* Its children's would include what they used before we came. */
	if (!state_of(tracker, process)->was_found)
		event.usage.children =
			(struct usage){ exit->children.cpu_ns, exit->children.minor_faults,
					exit->children.major_faults };
	if (peak_bytes &&
	    (exit->max_rss_pages > exit->inherited_rss_pages || peak_bytes <= SMALL_RSS))
		event.usage.peak_rss_bytes = peak_bytes;
	event.usage.is_final = process->has_final_usage = true;
	tracker_emit(tracker, &event);
}

static void end_process(struct tracker *tracker, struct tracked *process,
			const struct tracked *last)
{
	if (process->is_followed)
		emit_state(tracker, process, SCHED_ENDED, last);
	process->is_followed = false;
}

/* A process can be reaped before it has left the CPU. Its life then ends here. */
static void track_early_reap(struct tracker *tracker, struct tracked *process)
{
	const struct tracked *last = NULL;

	if (state_of(tracker, process)->is_waiting && process->is_followed)
		vector_for_each(tracked, &tracker->all)
			if ((*tracked)->pid == process->pid && *tracked != process &&
			    !(*tracked)->is_over)
				last = *tracked;
	end_process(tracker, process, last);
}

void bpf_track_begin(struct tracker *tracker)
{
	tracker_reserve_state(tracker, CAPTURE_BPF, sizeof(struct thread_state));
	tracker->before_reap = track_early_reap;
}

static void track_death(struct tracker *tracker, struct tracked *process, struct tracked *thread)
{
	if (thread != process)
		tracker_retire(tracker, thread);
	if (--process->thread_count <= 0 && process->has_exited) {
		end_process(tracker, process, thread);
	} else if (thread == process && process->is_followed) {
		emit_state(tracker, process, SCHED_BLOCKED, NULL);
		begin_wait(tracker, process, WAIT_UNKNOWN);
	}
}

/* The others can begin to exit before the one that ended them does. */
static void note_role(const struct tracker *tracker, struct tracked *process,
		      const struct tracked *thread, enum kernel_exit_role role)
{
	if (role != EXIT_ALONE && !process->ending_ns)
		process->ending_ns = tracker->now_ns;
	if (role == EXIT_ENDS_GROUP && !process->ender)
		process->ender = thread->track;
}

/* The process may have been reaped by now. */
static void track_exit(struct tracker *tracker, const struct kernel_exit *exit)
{
	struct tracked *process = tracker_recall(tracker, exit->pid);
	struct tracked *thread = tracker_recall(tracker, exit->head.tid);

	if (!process || !thread || thread->pid != process->tid ||
	    (thread != process && thread->is_over))
		return;
	note_role(tracker, process, thread, exit->role);
	add_thread_usage(&state_of(tracker, process)->process_accounts,
			 &state_of(tracker, thread)->thread_accounts, exit);
	if (is_known(exit->status))
		emit_final_usage(tracker, process, exit);
	if (exit->head.kind == KERNEL_DEATH)
		track_death(tracker, process, thread);
	else if (is_known(exit->status) && !process->is_over)
		tracker_exit(tracker, process, exit->status);
}

static void track_reading(struct tracker *tracker, struct tracked *thread,
			  const struct kernel_exit *reading)
{
	struct tracked *process = tracker_find_process(tracker, thread->pid);

	if (!process)
		return;
	add_thread_usage(&state_of(tracker, process)->process_accounts,
			 &state_of(tracker, thread)->thread_accounts, reading);
	struct event event = usage_event(tracker, process);

	tracker_emit(tracker, &event);
}

static struct tracked *start_found_process(struct tracker *tracker,
					   const struct kernel_found *found, struct bytes argv)
{
	struct tracked *process =
		tracker_start_process(tracker, found->accounts.pid,
				      tracker_find_process(tracker, found->parent_pid), 0, false);

	state_of(tracker, process)->was_found = true;
	tracker_exec(tracker, process,
		     (struct bytes){ found->name, strnlen(found->name, sizeof(found->name)) },
		     EXEC_SETTLED);
	if (argv.size)
		tracker_argv(tracker, process, argv, ARGV_PROC);
	return process;
}

static void track_found(struct tracker *tracker, const struct kernel_found *found,
			struct bytes argv)
{
	pid_t tid = found->accounts.head.tid, pid = found->accounts.pid;
	struct tracked *process = tid == pid ? start_found_process(tracker, found, argv)
					     : tracker_find_process(tracker, pid);

	if (!process)
		return;
	struct tracked *thread = tid == pid ? process : tracker_start_thread(tracker, tid, process);

	/* What it has used so far is left out. */
	add_thread_usage(&(struct accounts){ 0 }, &state_of(tracker, thread)->thread_accounts,
			 &found->accounts);
	thread->birth_seen_by |= CAPTURE_PERF;
	thread->is_followed = true;
	process->thread_count++;
	if (found->has_ended)
		track_death(tracker, process, thread);
}

/* What the thread asked to wait for. */
static enum wait_reason reason_of_call(const struct kernel_block *block)
{
	uint64_t arguments[] = { !(block->flags & BLOCK_NO_FIRST_ARGUMENT),
				 !(block->flags & BLOCK_NO_SECOND_ARGUMENT) };
	enum wait_reason reason = syscall_info_of(block->call, arguments).reason;

	if (reason != WAIT_PIPE_READ && reason != WAIT_PIPE_WRITE)
		return reason;
	switch (block->file_type) {
	case DT_FIFO:
		return reason;
	case DT_SOCK:
		return WAIT_SOCKET;
	case DT_REG:
	case DT_BLK:
		return WAIT_DISK;
	default:
		return block->flags & BLOCK_ON_TERMINAL ? WAIT_TERMINAL : WAIT_POLL;
	}
}

enum wait_reason bpf_block_reason(const struct kernel_block *block)
{
	if (block->flags & BLOCK_STOPPED)
		return WAIT_STOPPED;
	if (block->flags & BLOCK_FOR_IO)
		return WAIT_DISK;
	enum wait_reason reason = reason_of_call(block);

	/* In any other call, such a wait is for one of the kernel's own locks or threads. */
	if (block->flags & BLOCK_UNINTERRUPTIBLE && reason != WAIT_DISK && reason != WAIT_SPAWN)
		return WAIT_KERNEL;
	return reason;
}

static void track_block(struct tracker *tracker, struct tracked *thread,
			const struct kernel_block *block)
{
	struct event event = sched_event(tracker, thread, SCHED_BLOCKED);

	event.sched.reason = bpf_block_reason(block);
	begin_wait(tracker, thread, (enum wait_reason)event.sched.reason);
	tracker_emit(tracker, &event);
}

/* Of a wait that was ended by nothing in the job. */
static enum wait_reason reason_of_own_wait(enum wait_reason asked, enum kernel_waker waker)
{
	if (asked == WAIT_DISK || asked == WAIT_KERNEL || asked == WAIT_STOPPED ||
	    asked == WAIT_TERMINAL)
		return asked;
	switch (waker) {
	case WAKER_OUTSIDER:
		return asked == WAIT_TIMER ? asked : WAIT_OUTSIDER;
	case WAKER_TIMER:
		return WAIT_TIMER;
	case WAKER_NETWORK:
		return WAIT_SOCKET;
	case WAKER_DISK:
		return WAIT_DISK;
	default:
		return asked == WAIT_SPAWN ? WAIT_KERNEL : asked;
	}
}

static bool is_from_tracer(const struct tracker *tracker, const struct kernel_wake *wake)
{
	return tracker->sources & CAPTURE_PTRACE && wake->waker == WAKER_OUTSIDER &&
	       !strncmp(wake->outsider, TRACER_NAME, sizeof(wake->outsider));
}

/* By the same rules as a peer's that a search finds. */
static struct bytes name_of_outsider(const struct sources *sources, const struct tracked *thread,
				     const struct kernel_wake *wake)
{
	const struct tracker *tracker = sources->tracker;
	struct bytes comm = { wake->outsider, strnlen(wake->outsider, sizeof(wake->outsider)) };
	bool may_name = user_sees_all_processes(sources->user) &&
			tracker_may_name_for(tracker, tracker_find_process(tracker, thread->pid));

	return may_name || is_from_tracer(tracker, wake) ? program_name_in(comm, NO_BYTES)
							 : NO_BYTES;
}

static void explain_wake(const struct sources *sources, const struct tracked *thread,
			 const struct kernel_wake *wake, struct event *event)
{
	const struct tracker *tracker = sources->tracker;
	enum wait_reason asked = state_of(tracker, thread)->wait_reason;
	bool is_held = asked == WAIT_STOPPED && is_from_tracer(tracker, wake);
	/* A parent hears of its child's end from the tracer. */
	bool is_passed_on = !is_held && is_from_tracer(tracker, wake);
	const struct tracked *waker = wake->waker == WAKER_JOB ? tracker_recall(tracker, wake->tid)
				      : is_passed_on
					      ? ptrace_source_collected_by(sources, wake->time_ns)
					      : NULL;
	/* Whoever happened to hold one of the kernel's locks is not what the thread wanted. */
	bool is_incidental = asked == WAIT_KERNEL || asked == WAIT_DISK ||
			     (asked == WAIT_SPAWN && waker && waker->parent_pid != thread->pid);
	/* The kernel's threads also carry the job's own data, through a pty for one. */
	bool is_relayed =
		wake->waker == WAKER_KERNEL && (asked == WAIT_POLL || asked == WAIT_UNKNOWN);

	event->sched.queued_ns = max64(
		tracker->now_ns - max64(wake->time_ns, state_of(tracker, thread)->wait_start_ns),
		0);
	if ((wake->waker == WAKER_JOB || is_passed_on) && !is_incidental) {
		event->sched.waker = waker ? waker->track : UNKNOWN;
	} else if (!is_relayed) {
		event->sched.waker = TRACK_JOB;
		event->sched.reason =
			is_held ? WAIT_OUTSIDER : reason_of_own_wait(asked, wake->waker);
	}
	if (event->sched.reason == WAIT_OUTSIDER)
		event->text = name_of_outsider(sources, thread, wake);
}

static void track_run(struct sources *sources, struct tracked *thread, const struct kernel_run *run)
{
	struct tracker *tracker = sources->tracker;
	struct event event = sched_event(tracker, thread, SCHED_RUNNING);

	event.sched.cpu = run->cpu;
	if (state_of(tracker, thread)->is_waiting) {
		event.sched.reason = state_of(tracker, thread)->wait_reason;
		if (run->wake.waker != WAKER_UNSEEN)
			explain_wake(sources, thread, &run->wake, &event);
	}
	state_of(tracker, thread)->is_waiting = false;
	tracker_emit_masked(tracker, &event);
}

void bpf_track_record(struct sources *sources, int kind, struct bytes record)
{
	struct tracker *tracker = sources->tracker;
	const struct kernel_head *head = (const void *)record.data;
	struct tracked *thread = tracker_find(tracker, head->tid);

	if (head->kind == KERNEL_FORK)
		track_fork(tracker, (const void *)head);
	else if (head->kind == KERNEL_FOUND)
		track_found(tracker, (const void *)head,
			    text_after(record, sizeof(struct kernel_found)));
	else if (head->kind == KERNEL_EXIT || head->kind == KERNEL_DEATH)
		track_exit(tracker, (const void *)head);
	else if (head->kind == KERNEL_FILE)
		bpf_track_file(tracker, &sources->bpf->names, record);
	else if (thread && head->kind == KERNEL_EXEC)
		track_exec(tracker, thread, (const void *)head,
			   text_after(record, sizeof(struct kernel_exec)));
	else if (!thread || !thread->is_followed)
		return;
	else if (head->kind == KERNEL_KILL)
		tracker_kill(tracker, thread,
			     tracker_find_process(tracker,
						  ((const struct kernel_kill *)head)->target_pid),
			     UNKNOWN);
	else if (head->kind == KERNEL_READING)
		track_reading(tracker, thread, (const void *)head);
	else if (head->kind == KERNEL_RUN)
		track_run(sources, thread, (const void *)head);
	else if (head->kind == KERNEL_BLOCK)
		track_block(tracker, thread, (const void *)head);
	else
		emit_state(tracker, thread, SCHED_RUNNABLE, NULL);
}
