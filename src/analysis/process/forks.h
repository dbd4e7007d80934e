/* What starting processes cost: the latency of the calls, and the page faults that follow them. */
#pragma once

#include "analysis/process/utilisation.h"
#include "base/containers/histogram.h"

/* The page faults that forks caused, on each side. */
struct fork_faults {
	int64_t parent;
	int64_t child;
};

struct forks {
	struct histogram latencies; /* in microseconds */
	int64_t count;		    /* of processes after the first, timed or not */
	int64_t total_ns;	    /* in the timed calls */
	int64_t call_cpu_ns;	    /* the same without any waits, where those are known */

	/* The process that marked its boot, or else the root or what that merely wraps. */
	process_id parent;
	int64_t parent_boot_faults;
	int64_t parent_faults; /* after its boot */
	int64_t child_count;   /* of all its descendants */
	int64_t child_faults;

	/* As measured on the recording machine. */
	int64_t parent_fault_ns;
	int64_t child_fault_ns;
	int64_t page_bytes;

	/* Estimates, for the whole job. */
	struct fork_faults caused;
	int64_t fault_waste_ns; /* this and the next are of the wall time */
	int64_t total_waste_ns;
	int64_t cpu_waste_ns; /* the total, over all cores */
};

void forks_init(struct forks *forks);
void forks_deinit(struct forks *forks);

void forks_add(struct forks *forks, const struct event *event);
/* The last two are the job's. */
void forks_finish(struct forks *forks, const struct tree *tree,
		  const struct utilisation *utilisation, int64_t cpu_ns, int64_t wall_ns);

/* The parts of those two, for figures that come with no recording. */
void forks_record(struct forks *forks, int64_t latency_ns, int64_t cpu_ns);
void forks_estimate_from_totals(struct forks *forks, int64_t cpu_ns, int64_t wall_ns);

/* The price of the faults that a process had after its own forks, or after its birth. */
int64_t forks_parent_faults_ns(const struct forks *forks, const struct process *process);
int64_t forks_child_faults_ns(const struct forks *forks, const struct tree *tree,
			      const struct process *process);

/* UNKNOWN if no call was timed. 100 gives the maximum. */
int64_t forks_percentile_ns(const struct forks *forks, double percent);
/* The processes a second that one parent could start if every call took the 99th percentile. */
int64_t forks_rate_at_p99(const struct forks *forks);
/* `faults` shared among the parent's descendants; UNKNOWN if it has none. */
int64_t forks_per_child(const struct forks *forks, int64_t faults);
