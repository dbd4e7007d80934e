/* Turns the probe's messages into events. */
#include "capture/tracker/tracker.h"

#include "base/text.h"

/* Starts tracking a live descendant that no source has reported yet, and its ancestors. */
static struct tracked *adopt(struct tracker *tracker, pid_t pid)
{
	struct tracked *process = NULL;

	if (descendants_check(tracker->descendants, pid, &tracker->ancestors) !=
	    ANCESTRY_DESCENDANT)
		return NULL;
	for (size_t i = tracker->ancestors.count; i--;) {
		pid_t next = tracker->ancestors.items[i];

		process = tracker_find_process(tracker, next)
				  ?: tracker_start_process(tracker, next, process, 0, false);
	}
	return process;
}

/* False if a new process with these pids is no part of the job. `parent` is NULL for an orphan. */
static bool find_parent(struct tracker *tracker, struct sender sender, struct tracked **parent)
{
	/* A child can send, and even end, before the fork that made it has returned. */
	uint32_t forker = map_get(&tracker->forker_by_child, (uint64_t)sender.pid);
	pid_t ppid = forker == NO_ID ? sender.ppid : (pid_t)forker;

	*parent = NULL;
	if (ppid == tracker->descendants->recorder)
		return !descendants_excludes(tracker->descendants, sender.pid);
	*parent = tracker_find_process(tracker, ppid) ?: adopt(tracker, ppid);
	return *parent;
}

struct tracked *tracker_find_sender(struct tracker *tracker, struct sender sender)
{
	struct tracked *process = tracker_recall(tracker, sender.pid), *parent;

	/* A message with no time of its own can be tracked after its sender's end. */
	if (process && process->pid == sender.pid)
		return process;
	if (!find_parent(tracker, sender, &parent))
		return NULL;
	/* Under a probe, we would have heard if it had run another program. */
	return tracker_start_process(tracker, sender.pid, parent, 0, parent && parent->has_probe);
}

/* NULL unless the sender is known to be part of the job, or its parent is. */
static struct tracked *find_sender(struct tracker *tracker, const struct wire_message *message)
{
	struct tracked *process = tracker_find_process(tracker, message->pid);
	struct tracked *parent;

	/* A start after an exit means that the pid was reused, unless perf's exit was false. */
	if (process && (message->kind != WIRE_START || !process->has_exited ||
			process->exec_phase == EXEC_LACKS_ARGV))
		return process;
	if (!find_parent(tracker, (struct sender){ message->pid, message->ppid }, &parent))
		return NULL;
	return tracker_start_process(tracker, message->pid, parent, max64(message->cpu_ns, 0),
				     true);
}

/* Without perf, only the first thread has a track. */
static struct tracked *find_thread(const struct tracker *tracker,
				   const struct wire_message *message)
{
	struct tracked *thread = tracker_find(tracker, message->tid);

	return thread && thread->pid == message->pid ? thread : NULL;
}

static void emit_wait(struct tracker *tracker, const struct tracked *thread,
		      enum wait_reason reason, int64_t length_ns)
{
	struct event event = tracker_event(tracker, EVENT_WAIT, thread);

	event.wait.reason = reason;
	event.wait.length_ns = length_ns;
	if (thread)
		tracker_emit(tracker, &event);
}

static void track_pipes(struct tracker *tracker, const struct tracked *process,
			struct wire_pipes pipes)
{
	tracker_pipe(tracker, process, pipes.input, false);
	tracker_pipe(tracker, process, pipes.output, true);
}

static struct usage usage_of(struct wire_usage usage)
{
	return (struct usage){ usage.cpu_ns, usage.minor_faults, usage.major_faults };
}

static enum wire_visibility visibility_of(int64_t value)
{
	return value > WIRE_VISIBLE && value < WIRE_VISIBILITY_END ? (enum wire_visibility)value
								   : WIRE_VISIBLE;
}

static void track_start(struct tracker *tracker, struct tracked *process,
			const struct wire_message *message, struct bytes text)
{
	struct bytes directory = { 0 };

	if (process->exec_phase == EXEC_SETTLED)
		tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_SETTLED);
	process->exec_phase = EXEC_SETTLED;
	text_take_item(&text, &directory);
	tracker_argv(tracker, process, text, ARGV_PROBE);
	tracker_directory(tracker, process, directory);
	track_pipes(tracker, process, message->start.pipes);
}

static void track_exec(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message, struct bytes argv)
{
	struct event so_far = tracker_event(tracker, EVENT_USAGE, process);

	so_far.usage.own = usage_of(message->exec.own);
	so_far.usage.own.cpu_ns = known_or(message->cpu_ns, message->exec.own.cpu_ns);
	tracker_emit(tracker, &so_far);
	tracker_begin_exec(tracker, process, argv, visibility_of(message->exec.visibility));
}

static void track_failed_exec(struct tracker *tracker, struct tracked *process,
			      enum wire_visibility visibility, struct bytes argv)
{
	struct event undone = tracker_event(tracker, EVENT_NO_EXEC, process);

	tracker_emit(tracker, &undone);
	tracker_argv(tracker, process, argv, ARGV_PROBE);
	process->exec_phase = EXEC_SETTLED;
	process->is_setuid = false;
	tracker->hidden[visibility]--;
}

static void track_exit(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message)
{
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	track_pipes(tracker, process, message->exit.pipes);
	event.usage.own = (struct usage){ message->cpu_ns, message->exit.minor_faults,
					  message->exit.major_faults };
	event.usage.runqueue_ns = message->exit.runqueue_ns;
	if (message->exit.never_blocked == 1 && is_known(message->cpu_ns) && !tracker->has_bpf)
		event.usage.runqueue_ns =
			max64(tracker->now_ns - process->born_ns - message->cpu_ns, 0);
	event.usage.children = usage_of(message->exit.children);
	event.usage.peak_rss_bytes = message->exit.peak_rss_bytes;
	event.usage.is_final = process->has_final_usage = true;
	tracker_emit(tracker, &event);
	tracker_exit(tracker, process, message->exit.status);
}

/* The child of a fork, which another report may have started, or even ended, already. */
static struct tracked *find_or_start_child(struct tracker *tracker, const struct tracked *parent,
					   const struct wire_message *message)
{
	pid_t pid = (pid_t)message->fork.child;
	struct tracked *child = tracker_recall(tracker, pid);

	if (pid <= 0 || pid == parent->pid)
		return NULL;
	if (child && child->pid == pid && !child->probe_saw_birth &&
	    (child->parent_track == parent->track || !child->is_over))
		return child;
	return tracker_start_process(tracker, pid, find_thread(tracker, message) ?: parent, 0,
				     true);
}

void track_fork_begin(struct tracker *tracker, const struct wire_message *message)
{
	struct tracked *process = find_sender(tracker, message);

	if (!process)
		return;
	tracker_checkpoint(tracker, process, message->fork.cpu_before_ns);
	if (message->fork.call == WIRE_CALL_FORK) {
		map_put(&tracker->forker_by_child, (uint64_t)message->fork.child,
			(uint32_t)process->pid);
		return;
	}
	emit_wait(tracker, find_thread(tracker, message), WAIT_SPAWN, UNKNOWN);
	/* This child runs before the call returns. perf knows exactly when it was born. */
	if (!process->perf_follows)
		find_or_start_child(tracker, process, message);
}

/* posix_spawn reports its program when it returns, which is after the exec. */
static void track_spawned_program(struct tracker *tracker, struct tracked *child, struct bytes argv,
				  enum wire_visibility visibility)
{
	if (!child->exec_count) {
		tracker_begin_exec(tracker, child, argv, visibility);
		return;
	}
	if (child->exec_count == 1 && child->exec_phase == EXEC_LACKS_ARGV)
		tracker_argv(tracker, child, argv, ARGV_CALLER);
	tracker->hidden[visibility]++;
}

static void track_fork(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message, struct bytes argv)
{
	const struct tracked *thread = find_thread(tracker, message);
	struct event event = tracker_event(tracker, EVENT_FORK, thread ?: process);

	map_remove(&tracker->forker_by_child, (uint64_t)message->fork.child);
	tracker_checkpoint(tracker, process, message->cpu_ns);
	if (message->fork.call != WIRE_CALL_FORK)
		emit_wait(tracker, thread, WAIT_UNKNOWN, UNKNOWN);
	event.fork.call = message->fork.call;
	event.fork.latency_ns = message->time_ns - message->fork.began_ns;
	if (is_known(message->cpu_ns) && is_known(message->fork.cpu_before_ns))
		event.fork.cpu_ns = message->cpu_ns - message->fork.cpu_before_ns;
	tracker_emit(tracker, &event);

	struct tracked *child = find_or_start_child(tracker, process, message);

	if (child)
		child->probe_saw_birth = true;
	if (child && argv.size)
		track_spawned_program(tracker, child, argv,
				      visibility_of(message->fork.visibility));
}

/* A reap that names no child is matched only if there is just one that it could be. */
static struct tracked *take_only_zombie(struct tracker *tracker, struct tracked *parent)
{
	struct tracked *child = tracker_find_process(tracker, parent->latest_zombie);

	parent->latest_zombie = 0;
	if (child && parent->zombie_count == 1)
		return child;
	parent->zombie_count -= parent->zombie_count > 0;
	return NULL;
}

static void track_reap(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message)
{
	const struct tracked *thread = find_thread(tracker, message);
	struct tracked *child = is_known(message->reap.child)
					? tracker_find_process(tracker, (pid_t)message->reap.child)
					: take_only_zombie(tracker, process);

	tracker_checkpoint(tracker, process, message->cpu_ns);
	if (child && child != process)
		tracker_reap(tracker, thread ?: process, child, message->reap.status,
			     usage_of(message->reap.total), message->reap.max_rss_bytes);
	emit_wait(tracker, thread, WAIT_UNKNOWN, UNKNOWN);
}

static void track_wait(struct tracker *tracker, const struct tracked *process,
		       const struct wire_message *message)
{
	const struct tracked *thread = find_thread(tracker, message);

	tracker_checkpoint(tracker, process, message->cpu_ns);
	if (message->wait.reason == WIRE_WAIT_TIMER)
		emit_wait(tracker, thread, WAIT_TIMER, message->wait.length_ns);
	else
		emit_wait(tracker, thread,
			  message->wait.reason == WIRE_WAIT_CHILD ? WAIT_CHILD : WAIT_UNKNOWN,
			  UNKNOWN);
}

static void track_booted(struct tracker *tracker, const struct tracked *process,
			 const struct wire_message *message)
{
	if (message->booted.is_for_parent == 1)
		process = tracker_find_process(tracker, process->parent_pid);
	struct event event = tracker_event(tracker, EVENT_BOOTED, process);

	event.booted.faults = message->booted.faults;
	event.booted.is_first_fork = message->booted.is_first_fork == 1;
	if (process)
		tracker_emit(tracker, &event);
}

static void track_sandboxed(struct tracker *tracker, const struct tracked *process)
{
	struct event event = tracker_event(tracker, EVENT_SILENCED, process);

	tracker_emit(tracker, &event);
	tracker->hidden[WIRE_HIDDEN_SANDBOX]++;
}

void track_message(struct tracker *tracker, const struct wire_message *message, struct bytes text)
{
	struct tracked *process = find_sender(tracker, message);

	if (!process) {
		tracker->untraceable++;
		return;
	}
	switch (message->kind) {
	case WIRE_START:
		track_start(tracker, process, message, text);
		break;
	case WIRE_EXEC:
		track_exec(tracker, process, message, text);
		break;
	case WIRE_EXEC_FAILED:
		track_failed_exec(tracker, process, visibility_of(message->exec.visibility), text);
		break;
	case WIRE_EXIT:
		track_exit(tracker, process, message);
		break;
	case WIRE_FORK:
		track_fork(tracker, process, message, text);
		break;
	case WIRE_WAIT:
		track_wait(tracker, process, message);
		break;
	case WIRE_REAP:
		track_reap(tracker, process, message);
		break;
	case WIRE_SANDBOXED:
		track_sandboxed(tracker, process);
		break;
	case WIRE_KILL:
		tracker_kill(tracker, find_thread(tracker, message) ?: process,
			     tracker_find_process(tracker, (pid_t)message->kill.target));
		break;
	case WIRE_BOOTED:
		track_booted(tracker, process, message);
		break;
	default:
		break;
	}
}
