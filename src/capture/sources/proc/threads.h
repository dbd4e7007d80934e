/* Readings of the threads of one process. Only those that have run since the last are inspected. */
#pragma once

#include "capture/sources/proc/source.h"

struct watched_thread {
	pid_t tid;
	bool is_asleep;
	struct schedstat sched;
	int64_t listed_ns;
	int64_t named_cpu_ns; /* its CPU time when its name was last read */
};

struct watched_threads {
	KEYED_VECTOR(struct watched_thread) all;
	bool has_had_several;
	enum access access;  /* the first limit that was met */
	int64_t scanned_ns;  /* when the process was last looked at, or 0 */
	int64_t runqueue_ns; /* of all, with those that have ended; UNKNOWN at first */
};

void watched_threads_deinit(struct watched_threads *threads);

/* Queues the readings, and appends the threads' children. */
void watched_threads_scan(struct watched_threads *threads, struct sources *sources,
			  const struct process_reading *process, pid_list *children);
