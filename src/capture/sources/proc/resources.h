/* Readings of what one process has asked of the kernel: time, memory and I/O. */
#pragma once

#include "capture/sources/proc/limits.h"
#include "capture/sources/proc/source.h"

/* Zeroed at first. */
struct watched_resources {
	int64_t followed_ns; /* how long it had been busy when its cgroups were last looked up */
	bool knows_thread_pool;
};

/* Queues the readings, and gives `process` its peak RSS. */
void watched_resources_scan(struct watched_resources *watched, struct sources *sources,
			    struct limits *limits, struct process_reading *process);
