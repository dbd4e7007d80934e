/* How much of the job was running, and how much wanted to, over equal intervals of its time. */
#pragma once

#include "analysis/process/timeline.h"

#define UTILISATION_INTERVALS 192

struct interval {
	int64_t start_ns;
	int64_t end_ns;
	int64_t cpu_ns;
	int64_t runnable_ns;
};

struct utilisation {
	struct interval intervals[UTILISATION_INTERVALS];
	int count;		/* 0 if no CPU time could be placed */
	int64_t *thread_cpu_ns; /* by thread */
};

void utilisation_init(struct utilisation *utilisation, const struct timeline *timeline,
		      int64_t wall_ns);
void utilisation_deinit(struct utilisation *utilisation);

/*
 * What some CPU time, spent in a process's life, took of the wall time: that time divided by the
 * number of cores that the job was using then, if it was more than one.
 */
int64_t utilisation_wall_share(const struct utilisation *utilisation, const struct process *process,
			       int64_t cpu_ns);

/* How long threads were queued while the job left at least one of its `cores` unused. */
int64_t utilisation_denied_ns(const struct utilisation *utilisation, int64_t cores);
