/* Turns readings in /proc into events. */
#include "capture/tracker/tracker.h"

#include "base/units.h"

#define NEWBORN_AGE SECOND

static struct tracked *find_or_start(struct tracker *tracker, const struct process_reading *reading)
{
	struct tracked *process = tracker_recall(tracker, reading->pid);

	if (process && process->pid == reading->pid)
		return process->is_over ? NULL : process;
	bool is_expected = tracker->has_tracer ||
			   map_get(&tracker->forker_by_child, (uint64_t)reading->pid) != NO_ID;

	/* The tracer or the probe is about to report this newborn, and will know whose copy it is.
	 */
	if (is_expected && !reading->stat.has_execed && reading->age_ns < NEWBORN_AGE)
		return NULL;
	process = tracker_start_process(tracker, reading->pid,
					tracker_find_process(tracker, reading->stat.ppid),
					reading->age_ns, false);
	tracker_exec(tracker, process, bytes_of(reading->stat.name),
		     reading->stat.has_execed ? EXEC_LACKS_ARGV : EXEC_SETTLED);
	if (!reading->stat.has_execed) {
		struct event only_named = tracker_event(tracker, EVENT_NO_EXEC, process);

		tracker_emit(tracker, &only_named);
		private_spans_note_copy(tracker, process);
	}
	return process;
}

static void track_program(struct tracker *tracker, struct tracked *process,
			  const struct process_reading *reading, struct bytes argv)
{
	bool is_unreported = reading->is_new_image
				     ? !process->execed_since_scan
				     : reading->stat.has_execed && !process->exec_count;

	/* Under perf no exec goes unreported, though its record may be a moment behind this. */
	if (is_unreported && !process->perf_follows)
		tracker_exec(tracker, process, bytes_of(reading->stat.name), EXEC_LACKS_ARGV);
	if (argv.size && !process->has_argv)
		tracker_argv(tracker, process, argv, ARGV_PROC);
	/* A pending exec has not necessarily happened by now. */
	process->execed_since_scan = process->exec_phase == EXEC_PENDING &&
				     !reading->is_new_image && !reading->stat.has_execed;
}

void track_process_reading(struct tracker *tracker, const struct process_reading *reading,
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
	if (reading->is_idle && process->perf_follows)
		return;
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	event.usage.own = reading->stat.own;
	event.usage.runqueue_ns = reading->runqueue_ns;
	event.usage.children = reading->stat.children;
	event.usage.peak_rss_bytes = reading->peak_rss_bytes;
	tracker_emit(tracker, &event);
}

void track_thread_reading(struct tracker *tracker, const struct thread_reading *reading)
{
	const struct tracked *process = tracker_find_process(tracker, reading->pid);
	const struct tracked *thread = tracker_find(tracker, reading->tid);

	if (!process || !thread)
		return;
	struct event event = tracker_event(tracker, EVENT_SEEN_WAITING, thread);

	event.wait.reason = reading->blocked.reason;
	tracker_emit(tracker, &event);
	tracker_pipe(tracker, process, reading->blocked.pipe_inode,
		     reading->blocked.reason == WAIT_PIPE_WRITE);
}
