/* Works out what each process used itself, from figures that mostly include its children. */
#pragma once

#include "analysis/process/tree.h"

struct totals {
	int64_t cpu_ns;		     /* of all local processes, and their unattributed */
	int64_t unattributed_cpu_ns; /* that a parent reaped from children we did not see in full */
	int64_t reaped_cpu_ns;	     /* that wait4() gave the recorder */
	int64_t runqueue_ns;	     /* for this machine's cores */
	int64_t uncertain_cpu_ns;    /* that counts as a process's own, but may be its children's */
	int64_t remote_cpu_ns;	     /* as `cpu_ns`, but on other hosts; UNKNOWN without --remote */
	int64_t daemon_cpu_ns;	     /* the part of `cpu_ns` in daemons; UNKNOWN without --also */
};

/* What the CPU of processes, commands and tasks adds up to. */
static inline int64_t totals_whole_cpu_ns(struct totals totals)
{
	return add_known(totals.cpu_ns, totals.remote_cpu_ns);
}

/* `has_losses` says that reports may be missing even where they should have come. */
struct totals account(struct tree *tree, bool has_losses);

/* What is left of a process's life, after account(); or UNKNOWN. */
int64_t account_blocked_ns(const struct process *process);
