/* Works out what each process used itself, from figures that mostly include its children. */
#pragma once

#include "analysis/process/tree.h"

struct totals {
	int64_t cpu_ns;		     /* of all processes, and the unattributed */
	int64_t unattributed_cpu_ns; /* that a parent reaped from children we did not see in full */
	int64_t reaped_cpu_ns;	     /* that wait4() gave the recorder */
	int64_t runqueue_ns;
	int64_t uncertain_cpu_ns; /* that counts as a process's own, but may be its children's */
	int64_t remote_cpu_ns;	  /* the part of `cpu_ns` that was used on other hosts */
};

/* What this machine's cores gave the job. */
static inline int64_t totals_local_cpu_ns(struct totals totals)
{
	return totals.cpu_ns - known_or(totals.remote_cpu_ns, 0);
}

/* `has_losses` says that reports may be missing even where they should have come. */
struct totals account(struct tree *tree, bool has_losses);

/* What is left of a process's life, after account(); or UNKNOWN. */
int64_t account_blocked_ns(const struct process *process);
