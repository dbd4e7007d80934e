/* Turns the probe's messages into events. */
#include "base/bytes.h"
#include "capture/sources/probe/source.h"
#include "capture/tests/watch.h"

/* NULL unless the sender is known to be part of the job, or its parent is. */
static struct tracked *find_sender(struct tracker *tracker, const struct wire_message *message)
{
	struct tracked *process = tracker_find_process(tracker, message->pid);
	struct tracked *parent;

	/* A start after an exit means that the pid was reused, unless perf's exit was false. */
	if (process && (message->kind != WIRE_START || !process->has_exited ||
			process->exec_phase == EXEC_LACKS_ARGV))
		return process;
	if (!tracker_find_parent(tracker, message->pid, message->ppid, &parent))
		return NULL;
	return tracker_start_process(tracker, message->pid, parent, max64(message->cpu_ns, 0),
				     true);
}

static struct tracked *find_thread(struct tracker *tracker, const struct wire_message *message)
{
	const struct tracked *process = tracker_find_process(tracker, message->pid);

	return process ? tracker_find_or_start_thread(tracker, message->tid, process, 0) : NULL;
}

static void checkpoint(struct tracker *tracker, const struct tracked *process,
		       const struct wire_message *message, int64_t process_cpu_ns)
{
	const struct tracked *thread = find_thread(tracker, message);

	tracker_checkpoint(tracker, process, process_cpu_ns);
	if (thread)
		tracker_thread_usage(tracker, thread, message->thread_cpu_ns, UNKNOWN, NO_BYTES);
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

static struct usage usage_of(struct wire_usage usage)
{
	return (struct usage){ usage.cpu_ns, usage.minor_faults, usage.major_faults };
}

static enum wire_visibility visibility_of(int64_t value)
{
	return value > WIRE_VISIBLE && value < WIRE_VISIBILITY_END ? (enum wire_visibility)value
								   : WIRE_VISIBLE;
}

static void note_visibility(struct sources *sources, struct tracked *process,
			    enum wire_visibility visibility)
{
	sources->probe->hidden[visibility]++;
	if (visibility != WIRE_VISIBLE)
		probe_track_unseen(sources, process);
}

static void track_start(struct sources *sources, struct tracked *process,
			const struct wire_message *message, struct bytes text)
{
	struct tracker *tracker = sources->tracker;
	struct bytes directory = { 0 };

	if (process->track == 1 && sources->probe->is_root_hidden)
		probe_track_unseen(sources, process);
	if (process->exec_phase == EXEC_SETTLED)
		tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_SETTLED);
	process->exec_phase = EXEC_SETTLED;
	text_take_item(&text, &directory);
	tracker_argv(tracker, process, text, ARGV_PROBE);
	tracker_directory(tracker, process, directory);
	tracker_pipes(tracker, process, message->start.pipes);
}

static void track_exec(struct sources *sources, struct tracked *process,
		       const struct wire_message *message, struct bytes argv)
{
	struct tracker *tracker = sources->tracker;
	enum wire_visibility visibility = visibility_of(message->exec.visibility);
	struct event so_far = tracker_event(tracker, EVENT_USAGE, process);

	so_far.usage.own = usage_of(message->exec.own);
	so_far.usage.own.cpu_ns = known_or(message->cpu_ns, message->exec.own.cpu_ns);
	tracker_emit(tracker, &so_far);
	tracker_begin_exec(tracker, process, argv, visibility == WIRE_HIDDEN_SETUID);
	note_visibility(sources, process, visibility);
}

static void track_failed_exec(struct tracker *tracker, struct tracked *process, struct bytes argv)
{
	tracker_emit_bare(tracker, EVENT_NO_EXEC, process);
	tracker_argv(tracker, process, argv, ARGV_PROBE);
	process->exec_phase = EXEC_SETTLED;
	process->is_setuid = false;
}

static void track_resources(struct tracker *tracker, const struct tracked *process,
			    const struct wire_message *message)
{
	const int64_t *io = message->resources.io;
	struct event event = tracker_event(tracker, EVENT_RESOURCES, process);

	event.resources.system_ns = message->resources.system_ns;
	event.resources.voluntary_switches = message->resources.voluntary_switches;
	event.resources.involuntary_switches = message->resources.involuntary_switches;
	tracker_emit(tracker, &event);
	event = tracker_event(tracker, EVENT_IO, process);
	event.io = (struct io_figures){ io[2], io[3], io[0], io[1], io[4], io[5] };
	tracker_emit(tracker, &event);
}

static void track_exit(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message)
{
	const struct tracked *thread = find_thread(tracker, message);
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	/* BPF knows better: other threads go on until the call itself. */
	if (thread && !(tracker->sources & CAPTURE_BPF)) {
		process->ender = thread->track;
		process->ending_ns = tracker->now_ns;
	}
	tracker_pipes(tracker, process, message->exit.pipes);
	event.usage.own = (struct usage){ message->cpu_ns, message->exit.minor_faults,
					  message->exit.major_faults };
	event.usage.runqueue_ns = message->exit.runqueue_ns;
	if (message->exit.never_blocked == 1 && is_known(message->cpu_ns) &&
	    !(tracker->sources & CAPTURE_BPF))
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
	if (child && child->pid == pid && !(child->birth_seen_by & CAPTURE_PROBE) &&
	    (child->parent_track == parent->track || !child->is_over))
		return child;
	return tracker_start_process(tracker, pid, find_thread(tracker, message) ?: parent, 0,
				     true);
}

static void track_fork_begin(struct tracker *tracker, const struct wire_message *message)
{
	struct tracked *process = find_sender(tracker, message);

	if (!process)
		return;
	checkpoint(tracker, process, message, message->fork.cpu_before_ns);
	if (message->fork.call == WIRE_CALL_FORK) {
		map_put(&tracker->forker_by_child, (uint64_t)message->fork.child,
			(uint32_t)process->pid);
		return;
	}
	emit_wait(tracker, find_thread(tracker, message), WAIT_SPAWN, UNKNOWN);
	/* This child runs before the call returns. perf knows exactly when it was born. */
	if (!process->is_followed)
		find_or_start_child(tracker, process, message);
}

/* posix_spawn reports its program when it returns, which is after the exec. */
static void track_spawned_program(struct sources *sources, struct tracked *child, struct bytes argv,
				  enum wire_visibility visibility)
{
	if (!child->exec_count)
		tracker_begin_exec(sources->tracker, child, argv, visibility == WIRE_HIDDEN_SETUID);
	else if (child->exec_count == 1 && child->exec_phase == EXEC_LACKS_ARGV)
		tracker_argv(sources->tracker, child, argv, ARGV_CALLER);
	note_visibility(sources, child, visibility);
}

static void track_fork(struct sources *sources, struct tracked *process,
		       const struct wire_message *message, struct bytes argv)
{
	struct tracker *tracker = sources->tracker;
	const struct tracked *thread = find_thread(tracker, message);
	struct event event = tracker_event(tracker, EVENT_FORK, thread ?: process);

	map_remove(&tracker->forker_by_child, (uint64_t)message->fork.child);
	checkpoint(tracker, process, message, message->cpu_ns);
	if (message->fork.call != WIRE_CALL_FORK)
		emit_wait(tracker, thread, WAIT_UNKNOWN, UNKNOWN);
	event.fork.call = message->fork.call;
	event.fork.latency_ns = message->time_ns - message->fork.began_ns;
	if (is_known(message->cpu_ns) && is_known(message->fork.cpu_before_ns))
		event.fork.cpu_ns = message->cpu_ns - message->fork.cpu_before_ns;
	tracker_emit(tracker, &event);

	struct tracked *child = find_or_start_child(tracker, process, message);

	if (child)
		child->birth_seen_by |= CAPTURE_PROBE;
	if (child && argv.size)
		track_spawned_program(sources, child, argv,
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

/* make starts the next line of a recipe as soon as it has reaped the last. */
static void track_recipe(struct tracker *tracker, const struct tracked *make,
			 const struct wire_message *message)
{
	struct probe_state *state = tracker_state(tracker, make, CAPTURE_PROBE);
	const struct tracked *child = tracker_find_process(tracker, (pid_t)message->recipe.child);
	struct event event = tracker_event(tracker, EVENT_RECIPE_LINE, child);

	event.recipe_line.previous = state->reaped;
	state->reaped = TRACK_JOB;
	if (!child || child->parent_track != make->track)
		return;
	((struct probe_state *)tracker_state(tracker, child, CAPTURE_PROBE))->recipe =
		message->recipe.hash;
	if (event.recipe_line.previous && message->recipe.hash == state->reaped_recipe)
		tracker_emit(tracker, &event);
}

static void note_reaped_line(struct tracker *tracker, const struct tracked *make,
			     const struct tracked *child)
{
	struct probe_state *state = tracker_state(tracker, make, CAPTURE_PROBE);
	const struct probe_state *line = tracker_state(tracker, child, CAPTURE_PROBE);

	state->reaped = child->track;
	state->reaped_recipe = line->recipe;
}

static void track_reap(struct tracker *tracker, struct tracked *process,
		       const struct wire_message *message)
{
	const struct tracked *thread = find_thread(tracker, message);
	struct tracked *child = is_known(message->reap.child)
					? tracker_find_process(tracker, (pid_t)message->reap.child)
					: take_only_zombie(tracker, process);

	checkpoint(tracker, process, message, message->cpu_ns);
	if (child && child != process) {
		note_reaped_line(tracker, process, child);
		tracker_reap(tracker, thread ?: process, child, message->reap.status,
			     usage_of(message->reap.total), message->reap.max_rss_bytes);
	}
	emit_wait(tracker, thread, WAIT_UNKNOWN, UNKNOWN);
}

static void track_wait(struct tracker *tracker, const struct tracked *process,
		       const struct wire_message *message)
{
	const struct tracked *thread = find_thread(tracker, message);

	checkpoint(tracker, process, message, message->cpu_ns);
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

static void track_message(struct sources *sources, struct tracked *process,
			  const struct wire_message *message, struct bytes text)
{
	struct tracker *tracker = sources->tracker;
	struct probe_source *probe = sources->probe;

	switch (message->kind) {
	case WIRE_START:
		track_start(sources, process, message, text);
		break;
	case WIRE_EXEC:
		track_exec(sources, process, message, text);
		break;
	case WIRE_EXEC_FAILED:
		track_failed_exec(tracker, process, text);
		probe->hidden[visibility_of(message->exec.visibility)]--;
		break;
	case WIRE_EXIT:
		track_exit(tracker, process, message);
		break;
	case WIRE_RESOURCES:
		track_resources(tracker, process, message);
		break;
	case WIRE_FORK:
		track_fork(sources, process, message, text);
		break;
	case WIRE_WAIT:
		track_wait(tracker, process, message);
		break;
	case WIRE_REAP:
		track_reap(tracker, process, message);
		break;
	case WIRE_SANDBOXED:
		tracker_emit_bare(tracker, EVENT_SILENCED, process);
		note_visibility(sources, process, WIRE_HIDDEN_SANDBOX);
		break;
	case WIRE_KILL:
		tracker_kill(tracker, find_thread(tracker, message) ?: process,
			     tracker_find_process(tracker, (pid_t)message->kill.target),
			     message->kill.signal);
		break;
	case WIRE_CALLS:
		probe_track_calls(sources, process, find_thread(tracker, message), message, text);
		break;
	case WIRE_THREAD_START:
	case WIRE_THREAD_END:
		probe_track_thread(tracker, process, message);
		break;
	case WIRE_FILE:
	case WIRE_FILES_UNSEEN:
		probe_track_file(sources, process, &message->file, text);
		break;
	case WIRE_RECIPE:
		track_recipe(tracker, process, message);
		break;
	case WIRE_SNAPSHOTS:
		test_watch_note_snapshots(tracker, process, text, message);
		break;
	case WIRE_SSH_SESSION:
		tracker_emit_bare(tracker, EVENT_SSH_PHASE, process);
		break;
	case WIRE_TEST:
		if (probe_track_test(sources, process, message, text))
			checkpoint(tracker, process, message, message->cpu_ns);
		break;
	case WIRE_BOOTED:
		track_booted(tracker, process, message);
		break;
	default:
		break;
	}
}

void probe_track_record(struct sources *sources, int kind, struct bytes record)
{
	const struct wire_message *message = (const void *)record.data;

	if (kind == PROBE_FORK_BEGIN) {
		track_fork_begin(sources->tracker, message);
		return;
	}
	struct tracked *process = find_sender(sources->tracker, message);

	if (process)
		track_message(sources, process, message, text_after(record, sizeof(*message)));
	else
		sources->probe->outsiders++;
}
