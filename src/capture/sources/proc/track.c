/* Turns sightings in /proc into events. */
#include "capture/tracker/tracker.h"

#include "base/units.h"

#define NEWBORN_AGE SECOND

static struct tracked *find_or_start(struct tracker *tracker, const struct sighting *sighting)
{
	struct tracked *process = tracker_recall(tracker, sighting->pid);

	if (process && process->pid == sighting->pid)
		return process->is_over ? NULL : process;
	bool is_announced = tracker->has_tracer ||
			    map_get(&tracker->forker_by_child, (uint64_t)sighting->pid) != NO_ID;

	/* The tracer or the probe is about to report this newborn, and will know whose copy it is.
	 */
	if (is_announced && !sighting->stat.has_execed && sighting->age_ns < NEWBORN_AGE)
		return NULL;
	process = tracker_start_process(tracker, sighting->pid,
					tracker_find_process(tracker, sighting->stat.ppid),
					sighting->age_ns, false);
	tracker_exec(tracker, process, bytes_of(sighting->stat.name),
		     sighting->stat.has_execed ? EXEC_LACKS_ARGV : EXEC_SETTLED);
	if (!sighting->stat.has_execed) {
		struct event only_named = tracker_event(tracker, EVENT_NO_EXEC, process);

		tracker_emit(tracker, &only_named);
		secrecy_note_copy(tracker, process);
	}
	return process;
}

static void track_program(struct tracker *tracker, struct tracked *process,
			  const struct sighting *sighting, struct bytes argv)
{
	bool is_unreported = sighting->is_new_image
				     ? !process->execed_since_scan
				     : sighting->stat.has_execed && !process->exec_count;

	/* Under perf no exec goes unreported, though its record may be a moment behind this. */
	if (is_unreported && !process->perf_follows)
		tracker_exec(tracker, process, bytes_of(sighting->stat.name), EXEC_LACKS_ARGV);
	if (argv.size && !process->has_argv)
		tracker_argv(tracker, process, argv, ARGV_PROC);
	/* An announced exec has not necessarily happened by now. */
	process->execed_since_scan = process->exec_phase == EXEC_ANNOUNCED &&
				     !sighting->is_new_image && !sighting->stat.has_execed;
}

void track_sighting(struct tracker *tracker, const struct sighting *sighting, struct bytes argv)
{
	struct tracked *process = find_or_start(tracker, sighting);

	if (!process)
		return;
	if (sighting->stat.is_exiting) {
		if (!process->has_exited)
			tracker_exit(tracker, process, UNKNOWN);
		return;
	}
	track_program(tracker, process, sighting, argv);
	if (sighting->is_idle && process->perf_follows)
		return;
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	event.usage.own = sighting->stat.own;
	event.usage.runqueue_ns = sighting->runqueue_ns;
	event.usage.children = sighting->stat.children;
	event.usage.peak_rss_bytes = sighting->peak_rss_bytes;
	tracker_emit(tracker, &event);
}

void track_thread_sighting(struct tracker *tracker, const struct thread_sighting *sighting)
{
	const struct tracked *process = tracker_find_process(tracker, sighting->pid);
	const struct tracked *thread = tracker_find(tracker, sighting->tid);

	if (!process || !thread)
		return;
	struct event event = tracker_event(tracker, EVENT_SEEN_WAITING, thread);

	event.wait.reason = sighting->blocked.reason;
	tracker_emit(tracker, &event);
	tracker_pipe(tracker, process, sighting->blocked.pipe_inode,
		     sighting->blocked.reason == WAIT_PIPE_WRITE);
}
