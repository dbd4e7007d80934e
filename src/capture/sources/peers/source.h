/*
 * The peers source: who holds what the job's threads wait on. It works beside the proc source, and
 * hears of waits from the scans and from the probe. It looks only into objects that have been
 * waited on for long, in one wait or in many.
 */
#pragma once

#include "capture/sources/proc/source.h"

void peers_source_start(struct sources *sources);
struct fd_inspector *peers_inspector(const struct sources *sources);
/* The CPU time that searches have used. They have a budget of their own. */
int64_t peers_spent_ns(const struct sources *sources);

/*
 * For each thread that a scan inspects. Its wait is followed for as long as the count of its
 * `arrivals` on a core stays the same. Returns how long a wait on the object the reading stands
 * for.
 */
int64_t peers_note_scan(struct sources *sources, const struct thread_reading *reading,
			struct bytes name, int64_t arrivals);

/* Calls that the probe has timed. */
struct timed_calls {
	int64_t time_ns; /* when the last returned */
	pid_t pid;
	int fd;
	enum call call;
	enum call_outcome outcome;
	struct object_use use;
	pid_t credentials_pid; /* from SO_PEERCRED, or 0 */
};

/* Call it as the message arrives, after queuing that. It does nothing if the source is off. */
void peers_note_calls(struct sources *sources, const struct timed_calls *calls);
