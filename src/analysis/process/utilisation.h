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

/* The CPU time that the job would have used, if no thread had had to queue. */
static inline int64_t interval_demand_ns(const struct interval *interval)
{
	return add_known(interval->cpu_ns, interval->runnable_ns);
}

/* The average number of threads that were running or queued. */
static inline double interval_load(const struct interval *interval)
{
	return ratio(interval_demand_ns(interval), interval->end_ns - interval->start_ns);
}

static inline int64_t interval_overlap_ns(const struct interval *interval, int64_t start_ns,
					  int64_t end_ns)
{
	return max64(min64(interval->end_ns, end_ns) - max64(interval->start_ns, start_ns), 0);
}

struct utilisation {
	struct interval intervals[UTILISATION_INTERVALS];
	int count;		/* 0 if no CPU time could be placed */
	int64_t *thread_cpu_ns; /* by thread */
};

/* The interval that a time falls in, or the one before; or the end of them all. */
static inline const struct interval *utilisation_at(const struct utilisation *utilisation,
						    int64_t time_ns)
{
	int64_t wall_ns = utilisation->intervals[UTILISATION_INTERVALS - 1].end_ns;

	return &utilisation->intervals[clamp64(scale64(time_ns, UTILISATION_INTERVALS, wall_ns), 0,
					       utilisation->count)];
}

/* Every interval that overlaps a stretch. The first may only touch it. */
#define utilisation_for_each_in(item, utilisation, from_ns, until_ns)              \
	for (const struct interval *(item) = utilisation_at(utilisation, from_ns); \
	     (item) < (utilisation)->intervals + (utilisation)->count &&           \
	     (item)->start_ns < (until_ns);                                        \
	     (item)++)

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
