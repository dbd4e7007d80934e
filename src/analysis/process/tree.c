#include "analysis/process/tree.h"

#include "analysis/process/programs.h"

#define ROOT_TRACK 1

void tree_init(struct tree *tree, struct strings *strings)
{
	*tree = (struct tree){ strings, .root = NO_ID };
}

void tree_deinit(struct tree *tree)
{
	vector_deinit(&tree->processes);
	vector_deinit(&tree->readings);
	vector_deinit(&tree->threads);
	vector_deinit(&tree->replaced);
	vector_deinit(&tree->pipes);
	vector_deinit(&tree->signals);
	paged_map_deinit(&tree->thread_by_track);
}

static thread_id add_thread(struct tree *tree, const struct event *event, process_id process,
			    int64_t start_ns)
{
	struct thread thread = {
		.process = process,
		.creator = tree_thread_of(tree, event->start.creator),
		.name = NO_ID,
		.host = NO_ID,
		.tid = event->start.kernel_id,
		.start_ns = start_ns,
		.end_ns = UNKNOWN,
	};
	thread_id id = (thread_id)vector_push(&tree->threads, thread);

	if (id == tree->tracks_in_order && event->track == id + 1)
		tree->tracks_in_order++;
	else
		paged_map_put(&tree->thread_by_track, event->track, id);
	return id;
}

static thread_id add_process(struct tree *tree, const struct event *event)
{
	thread_id creator = tree_thread_of(tree, event->start.creator);
	const struct process *parent = creator == NO_ID ? NULL : tree_process_of(tree, creator);
	int64_t earliest_ns = parent ? tree->threads.items[creator].start_ns : 0;
	bool is_remote_command = event->start.is_remote == 1 && event->start.is_command == 1;
	bool inherits = parent && event->start.seen_from_birth == 1;
	struct process process = {
		.parent = parent ? tree->threads.items[creator].process : NO_ID,
		.first_thread = (thread_id)tree->threads.count,
		.pid = event->start.kernel_id,
		.argv = inherits ? parent->argv : NO_ID,
		.name = inherits ? parent->name : NO_ID,
		.cwd = parent && !is_remote_command ? parent->cwd : NO_ID,
		.cgroup = NO_ID,
		.host = event->start.is_remote == 1 ? strings_intern(tree->strings, event->text)
						    : NO_ID,
		.latest_pipe = NO_ID,
		.span = NO_ID,
		.birth_span = NO_ID,
		.latest_membership = NO_ID,
		.replaced = NO_ID,
		.is_remote_command = is_remote_command,
		.seen_from_birth = inherits,
		.has_probe = inherits && parent->has_probe,
		.start_ns = max64(event->time - known_or(event->start.age_ns, 0), earliest_ns),
		.exit_ns = UNKNOWN,
		.reap_ns = UNKNOWN,
		.end_ns = UNKNOWN,
		.status = UNKNOWN,
		.killed_ns = UNKNOWN,
		.killer = NO_ID,
		.ender = NO_ID,
		.reaper = NO_ID,
		.daemon = parent ? parent->daemon : NO_ID,
		.on_cpu_ns = UNKNOWN,
		.preempted_ns = UNKNOWN,
		.boot_faults = UNKNOWN,
		.runqueue_ns = UNKNOWN,
		.peak_rss_bytes = UNKNOWN,
	};
	process_id id = (process_id)vector_push(&tree->processes, process);

	vector_push(&tree->readings, (struct readings){ event->time, USAGE_UNKNOWN, USAGE_UNKNOWN,
							USAGE_UNKNOWN, UNKNOWN });
	if (event->track == ROOT_TRACK)
		tree->root = id;
	else if (!parent && event->start.is_daemon == 1)
		tree->processes.items[id].daemon = id;
	return add_thread(tree, event, id, process.start_ns);
}

static thread_id add_start(struct tree *tree, const struct event *event)
{
	thread_id creator = tree_thread_of(tree, event->start.creator);

	if (event->track == TRACK_JOB || tree_thread_of(tree, event->track) != NO_ID)
		return NO_ID;
	if (event->kind == EVENT_PROCESS_START)
		return add_process(tree, event);
	if (creator == NO_ID)
		return NO_ID;
	return add_thread(tree, event, tree->threads.items[creator].process,
			  max64(event->time - known_or(event->start.age_ns, 0),
				tree->threads.items[creator].start_ns));
}

static void add_pipe(struct tree *tree, struct process *process, const struct event *event)
{
	struct pipe_end end = { event->pipe.inode, process->latest_pipe, event->pipe.writes == 1 };
	int count = 0;

	for (uint32_t at = process->latest_pipe; at != NO_ID; at = tree->pipes.items[at].earlier) {
		const struct pipe_end *known = &tree->pipes.items[at];

		if (++count == MAX_PIPES_PER_PROCESS ||
		    (known->inode == end.inode && known->writes == end.writes))
			return;
	}
	process->latest_pipe = (uint32_t)vector_push(&tree->pipes, end);
}

static void raise_to(struct usage *usage, struct usage reading)
{
	usage->cpu_ns = max64(usage->cpu_ns, reading.cpu_ns);
	usage->minor_faults = max64(usage->minor_faults, reading.minor_faults);
	usage->major_faults = max64(usage->major_faults, reading.major_faults);
}

static void add_usage(struct process *process, struct readings *readings, const struct event *event)
{
	bool is_final = event->usage.is_final == 1;

	raise_to(&readings->sampled, event->usage.own);
	raise_to(&readings->sampled_children, event->usage.children);
	process->runqueue_ns = max64(process->runqueue_ns, event->usage.runqueue_ns);
	/* Each reading is the peak so far, and an earlier one may be from just before an exec. */
	process->peak_rss_bytes = known_or(event->usage.peak_rss_bytes, process->peak_rss_bytes);
	process->has_final_usage |= is_final;
	if (is_final)
		process->runqueue_is_partial = !is_known(event->usage.runqueue_ns);
	/* It is alive, so what looked like its exit was perf letting go of a setuid program. */
	if (!process->has_final_usage && is_known(process->exit_ns)) {
		process->exit_ns = UNKNOWN;
		process->was_followed = false;
	}
}

static void add_boot_end(struct process *process, const struct event *event)
{
	bool is_chosen = event->booted.is_first_fork != 1;

	if (is_chosen || !is_known(process->boot_faults))
		process->boot_faults = event->booted.faults;
	process->chose_boot_end |= is_chosen;
}

static void add_fork(struct process *process, const struct event *event)
{
	if (event->fork.call != FORK_CALL_FORK)
		return;
	process->fork_count++;
	process->fork_cost_ns =
		add_known(process->fork_cost_ns,
			  min64(event->fork.latency_ns, known_or(event->fork.cpu_ns, INT64_MAX)));
}

static void add_exit(const struct tree *tree, struct process *process, const struct event *event)
{
	process->exit_ns = event->time;
	process->status = known_or(event->exit.status, process->status);
	if (is_known(event->exit.age_ns)) {
		process->ender = tree_thread_of(tree, event->exit.ender);
		process->ending_ns = event->time - event->exit.age_ns;
	}
}

static void add_reap(struct tree *tree, thread_id reaper, const struct event *event)
{
	thread_id child_thread = tree_thread_of(tree, event->reap.child);

	if (child_thread == NO_ID)
		return;
	struct process *child = tree_process_of(tree, child_thread);

	if (is_known(child->reap_ns))
		return;
	child->reap_ns = event->time;
	child->status = known_or(event->reap.status, child->status);
	tree_readings_of(tree, child)->reaped = event->reap.total;
	tree_readings_of(tree, child)->reaped_max_rss_bytes = event->reap.max_rss_bytes;
	/* Only an ancestor can reap, and the walks over this tree count on it. */
	if (reaper != NO_ID && tree_process_of(tree, reaper) < child)
		child->reaper = reaper;
}

static void add_kill(struct tree *tree, thread_id killer, const struct event *event)
{
	thread_id target = tree_thread_of(tree, event->kill.target);
	struct process *process = target == NO_ID ? NULL : tree_process_of(tree, target);

	if (process && !signal_asks_to_end(event->kill.signal)) {
		vector_push(&tree->signals, (struct sent_signal){ event->time, killer, target });
	} else if (process && process->killer == NO_ID) {
		process->killer = killer;
		process->killed_ns = event->time;
	}
}

static void add_thread_usage(struct tree *tree, struct thread *thread, const struct event *event)
{
	thread->cpu_ns = max64(thread->cpu_ns, event->thread_usage.cpu_ns);
	if (event->text.size)
		thread->name = strings_intern(tree->strings, event->text);
}

static void add_to_process(struct tree *tree, struct process *process, const struct event *event)
{
	switch (event->kind) {
	case EVENT_EXEC:
		programs_replace(tree, process, event->time);
		process->has_execed = true;
		process->has_probe = false;
		process->argv = NO_ID;
		process->name = strings_intern_unless_empty(tree->strings, event->text);
		process->peak_rss_bytes = UNKNOWN; /* so far it was the previous program's */
		break;
	case EVENT_NO_EXEC:
		programs_restore(tree, process);
		break;
	case EVENT_ARGV:
		process->argv = strings_intern_unless_empty(tree->strings, event->text);
		process->has_probe |= event->argv.origin == ARGV_PROBE;
		break;
	case EVENT_CWD:
		process->cwd = strings_intern_unless_empty(tree->strings, event->text);
		break;
	case EVENT_CGROUP:
		process->cgroup = strings_intern_unless_empty(tree->strings, event->text);
		break;
	case EVENT_PIPE:
		add_pipe(tree, process, event);
		break;
	case EVENT_USAGE:
		add_usage(process, tree_readings_of(tree, process), event);
		break;
	case EVENT_BOOTED:
		add_boot_end(process, event);
		break;
	case EVENT_SILENCED:
		process->has_probe = false;
		break;
	case EVENT_EXIT:
		add_exit(tree, process, event);
		break;
	case EVENT_SCHED:
		process->was_followed = true;
		break;
	case EVENT_FORK:
		add_fork(process, event);
		break;
	default:
		break;
	}
}

thread_id tree_add(struct tree *tree, const struct event *event)
{
	if (event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START)
		return add_start(tree, event);
	thread_id thread = tree_thread_of(tree, event->track);

	if (event->kind == EVENT_REAP)
		add_reap(tree, thread, event);
	/* A sample is written late, so it does not show that its process is still there. */
	if (thread == NO_ID || event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_STACK)
		return thread;
	struct process *process = tree_process_of(tree, thread);

	add_to_process(tree, process, event);
	if (event->kind == EVENT_GONE)
		process->is_gone = true;
	else if (event->kind == EVENT_THREAD_END && thread != process->first_thread)
		tree->threads.items[thread].end_ns = event->time;
	else if (event->kind != EVENT_THREAD_END)
		tree_readings_of(tree, process)->last_seen_ns = event->time;
	if (event->kind == EVENT_THREAD_USAGE)
		add_thread_usage(tree, &tree->threads.items[thread], event);
	if (event->kind == EVENT_KILL)
		add_kill(tree, thread, event);
	return thread;
}
