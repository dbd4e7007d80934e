/* Finds the place in the job of a process that no source has reported yet. */
#include "capture/tracker/tracker.h"

/* Starts tracking a live descendant that no source has reported yet, and its ancestors. */
static struct tracked *start_with_ancestors(struct tracker *tracker, pid_t pid)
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

bool tracker_find_parent(struct tracker *tracker, pid_t pid, pid_t ppid, struct tracked **parent)
{
	/* A child can send, and even end, before the fork that made it has returned. */
	uint32_t forker = map_get(&tracker->forker_by_child, (uint64_t)pid);

	if (forker != NO_ID)
		ppid = (pid_t)forker;
	*parent = NULL;
	if (ppid == tracker->descendants->recorder)
		return !descendants_excludes(tracker->descendants, pid);
	*parent = tracker_find_process(tracker, ppid) ?: start_with_ancestors(tracker, ppid);
	return *parent;
}

struct tracked *tracker_find_sender(struct tracker *tracker, pid_t pid, pid_t ppid)
{
	struct tracked *process = tracker_recall(tracker, pid), *parent;

	/* A message with no time of its own can be tracked after its sender's end. */
	if (process && process->pid == pid)
		return process;
	if (!tracker_find_parent(tracker, pid, ppid, &parent))
		return NULL;
	/* Under a probe, we would have heard if it had run another program. */
	return tracker_start_process(tracker, pid, parent, 0, parent && parent->has_probe);
}
