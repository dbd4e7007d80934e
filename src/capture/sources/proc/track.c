/* Turns readings of /proc into events. */
#include "base/bytes.h"
#include "base/units.h"
#include "capture/sources/proc/source.h"

#define NEWBORN_AGE SECOND

struct process_state {
	int scanned_execs; /* how many of its execs the scans are known to have caught up with */
	bool had_probe;	   /* at the last scan */
};

static struct tracked *find_or_start(struct tracker *tracker, const struct process_reading *reading)
{
	struct tracked *process = tracker_recall(tracker, reading->pid);

	if (process && process->pid == reading->pid)
		return process->is_over ? NULL : process;
	bool is_expected = (tracker->sources & CAPTURE_PTRACE && !reading->is_of_daemon) ||
			   map_get(&tracker->forker_by_child, (uint64_t)reading->pid) != NO_ID;

	/* The tracer or the probe will report this new process, and knows whose copy it is. */
	if (is_expected && !reading->stat.has_execed && reading->age_ns < NEWBORN_AGE)
		return NULL;
	process = tracker_start_process(tracker, reading->pid,
					tracker_find_process(tracker, reading->stat.ppid),
					reading->age_ns, false);
	tracker_exec(tracker, process, bytes_of(reading->stat.name),
		     reading->stat.has_execed ? EXEC_LACKS_ARGV : EXEC_SETTLED);
	if (!reading->stat.has_execed) {
		tracker_emit_bare(tracker, EVENT_NO_EXEC, process); /* that only gave it a name */
		private_spans_note_copy(tracker, process);
	}
	return process;
}

/* For a script, the kernel puts its interpreter and its folder first, but keeps its name. */
static bool is_running_command(struct bytes command, const struct procfs_stat *stat,
			       struct bytes argv)
{
	struct bytes arguments = command;
	struct bytes name = text_basename(text_take_until(&arguments, '\0'));
	struct bytes tail = text_after(command, (size_t)(name.data - command.data));

	name.size = (size_t)min64((int64_t)name.size, sizeof(stat->name) - 1);
	return text_same(argv, command) ||
	       (text_equals(name, stat->name) && argv.size > tail.size &&
		text_same(text_after(argv, argv.size - tail.size), tail));
}

/* An exec before the first scan leaves no change to see, but we know what the root began as. */
static bool has_left_command(const struct tracker *tracker, const struct tracked *process,
			     const struct process_reading *reading, struct bytes argv)
{
	return process->pid == tracker->root && process->exec_count == 1 && !process->has_probe &&
	       !(tracker->sources & CAPTURE_PTRACE) && reading->stat.has_execed && argv.size &&
	       !is_running_command(buffer_bytes(&tracker->command), &reading->stat, argv);
}

static void track_program(struct tracker *tracker, struct tracked *process,
			  const struct process_reading *reading, struct bytes argv)
{
	struct process_state *state = tracker_state(tracker, process, CAPTURE_PROC);
	/* If the probe has started since, the last scan may have fallen in the middle of its exec.
	 */
	bool was_loading = process->has_probe && !state->had_probe;
	bool is_unreported = reading->is_new_image
				     ? state->scanned_execs == process->exec_count && !was_loading
				     : reading->stat.has_execed && !process->exec_count;

	/* Under perf no exec goes unreported, though its record may be a moment behind this. */
	if ((is_unreported || has_left_command(tracker, process, reading, argv)) &&
	    !process->is_followed)
		tracker_exec(tracker, process, bytes_of(reading->stat.name), EXEC_LACKS_ARGV);
	if (argv.size && !process->has_argv)
		tracker_argv(tracker, process, argv, ARGV_PROC);
	/* A pending exec has not necessarily happened by now. */
	bool is_exec_to_come = process->exec_phase == EXEC_PENDING && !reading->is_new_image &&
			       !reading->stat.has_execed;

	state->scanned_execs = process->exec_count - is_exec_to_come;
	state->had_probe = process->has_probe;
}

static void track_process_reading(struct tracker *tracker, const struct process_reading *reading,
				  struct bytes argv)
{
	struct tracked *process = find_or_start(tracker, reading);

	if (!process)
		return;
	if (reading->stat.is_exiting) {
		if (!process->has_exited)
			tracker_exit(tracker, process, UNKNOWN);
		return;
	}
	track_program(tracker, process, reading, argv);
	if (reading->is_idle && process->is_followed)
		return;
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	event.usage.own = reading->stat.own;
	event.usage.runqueue_ns = reading->runqueue_ns;
	event.usage.children = reading->stat.children;
	event.usage.peak_rss_bytes = reading->peak_rss_bytes;
	tracker_emit(tracker, &event);
}

static void track_wait(struct tracker *tracker, const struct tracked *process,
		       const struct tracked *thread, const struct thread_reading *reading,
		       struct bytes object_name)
{
	const struct blocked *blocked = &reading->blocked;
	struct object_use use = { blocked->object.ref, object_name, reading->waited_ns };
	struct event event = tracker_event(tracker, EVENT_SEEN_WAITING, thread);

	event.wait.reason = blocked->reason;
	event.wait.length_ns = blocked->timeout.length_ns;
	event.wait.call = blocked->call;
	event.wait.object = tracker_object(tracker, process, use);
	event.wait.age_ns = reading->age_ns;
	event.wait.is_deadline = blocked->timeout.is_deadline;
	/* The probe counts its own calls. */
	if (!process->has_probe && !thread->is_followed) {
		event.wait.arrivals = reading->gain.arrivals;
		event.wait.busy_ns = reading->gain.busy_ns;
	}
	tracker_emit(tracker, &event);
	if (use.ref.kind == OBJECT_PIPE && blocked->reason != WAIT_POLL)
		tracker_pipe(tracker, process, use.ref.inode, use.ref.writes);
}

static void track_thread_reading(struct tracker *tracker, const struct thread_reading *reading,
				 struct bytes object_name)
{
	const struct tracked *process = tracker_find_process(tracker, reading->pid);
	const struct tracked *thread =
		process ? tracker_find_or_start_thread(tracker, reading->tid, process,
						       reading->age_ns)
			: NULL;

	if (!thread)
		return;
	if (reading->blocked.reason != WAIT_UNKNOWN)
		track_wait(tracker, process, thread, reading, object_name);
	if (reading->has_siblings)
		tracker_thread_usage(tracker, thread, reading->cpu_ns, reading->runqueue_ns,
				     bytes_of(reading->name));
}

static void track_thread_end(struct tracker *tracker, const struct thread_reading *reading)
{
	struct tracked *thread = tracker_find(tracker, reading->tid);

	if (thread && thread->pid == reading->pid && thread->tid != thread->pid &&
	    !thread->is_followed)
		tracker_retire(tracker, thread);
}

/* Of cgroups and folders. Any process of the job may have made one, and named it. */
static bool may_store_names(const struct tracker *tracker)
{
	return tracker->argv_policy != ARGV_NONE && !tracker->private_spans.withheld &&
	       !tracker->private_spans.expects_secrets;
}

static void track_event(struct tracker *tracker, const struct event_reading *reading,
			struct bytes text)
{
	const struct tracked *process =
		reading->pid ? tracker_find_process(tracker, reading->pid) : NULL;
	struct event event = tracker_event(tracker, reading->event.kind, process);

	if (reading->pid && (!process || process->has_exited))
		return;
	if (event.kind == EVENT_CWD) {
		if (process && !process->has_probe && may_store_names(tracker))
			tracker_directory(tracker, process, text);
		return;
	}
	memcpy(event.values, reading->event.values, sizeof(event.values));
	/* A process's text is one of our own words. The job's is the name of a cgroup. */
	if (process || may_store_names(tracker))
		event.text = text;
	tracker_emit_masked(tracker, &event);
}

void proc_track_reading(struct sources *sources, int kind, struct bytes record)
{
	const void *reading = record.data;

	if (kind == READING_THREAD)
		track_thread_reading(sources->tracker, reading,
				     text_after(record, sizeof(struct thread_reading)));
	else if (kind == READING_EVENT)
		track_event(sources->tracker, reading,
			    text_after(record, sizeof(struct event_reading)));
	else if (kind == READING_NEW_PROCESS)
		find_or_start(sources->tracker, reading);
	else if (kind == READING_THREAD_END)
		track_thread_end(sources->tracker, reading);
	else
		track_process_reading(sources->tracker, reading,
				      text_after(record, sizeof(struct process_reading)));
}

void proc_track_begin(struct sources *sources, struct event_queue *gaps)
{
	tracker_reserve_state(sources->tracker, CAPTURE_PROC, sizeof(struct process_state));
}
