/* A process, cgroup or host that is counted: by perf where that works, else from accounting. */
#pragma once

#include "counters/targets/perf_counters.h"
#include "counters/targets/tree_accounting.h"

enum target_kind {
	TARGET_PROCESS,
	TARGET_CHILD, /* a process whose end its caller sees to */
	TARGET_CGROUP,
	TARGET_HOST,
};

/* What all the targets of a sampler share. */
struct target_context {
	struct event_list events;
	struct cgroup_mounts mounts;
	struct cpu_set online;
};

struct target {
	const struct target_context *context;
	enum target_kind kind;
	pid_t pid;
	struct cgroup *cgroup;
	int exit_fd;   /* readable once the process has exited; -1 if there is none */
	int cgroup_fd; /* only while it is being opened */
	int failure;   /* an errno value from opening it; ESRCH or ENOENT if it does not exist */

	struct perf_counters counters;
	bool may_miss_threads;
	bool uses_accounting;
	struct tree_accounting tree;
	struct accounting first;  /* UNKNOWN for those that it does not have */
	struct accounting base;	  /* UNKNOWN if they could not be read when the interval began */
	struct accounting latest; /* UNKNOWN until they have been read in this interval */
	struct accounting last_try;
	int64_t earlier_activity_ns; /* in the intervals before this */

	/* These are on the monotonic clock. */
	int64_t interval_start_ns;
	int64_t read_ns;
	int64_t seen_ns;  /* when it was last found to be there */
	int64_t ended_ns; /* UNKNOWN until it is found gone */
	int64_t activity_at_end_ns;
	int64_t reaped_cpu_ns;
};

/*
 * Fill in the first four fields of each first, and close each whatever its `failure`. It is cheaper
 * to open and close many cgroups at once.
 */
void target_open_each(struct target *first, size_t count);
void target_close_each(struct target *first, size_t count);
void target_close(struct target *target);

/* Takes new readings, and notices if it is gone. */
void target_read(struct target *target);
void target_start_interval(struct target *target);
void target_set_reaped(struct target *target, const struct rusage *usage);

/*
 * Whether it must be read now and then, because nothing is left to read of what has gone. A child
 * need not be if its only result comes after it is reaped.
 */
bool target_needs_watching(const struct target *target, bool has_early_results);

/* These two add to `counts`, and return 0 or ENOMEM. First, why events are not counted as asked. */
MUST_USE int target_explain(const struct target *target, struct longpole_counts *counts);
/* The counts of the interval. */
MUST_USE int target_report(const struct target *target, int64_t origin_ns,
			   struct longpole_counts *counts);
/* How an event is counted, with no value or times. */
struct longpole_count target_describe(const struct target *target, size_t event);
/* Whether perf counts any event for it. */
bool target_uses_perf(const struct target *target);
/* The time for which its counters have been on in this interval. */
int64_t target_activity_ns(const struct target *target);
