/* What a run of each command costs before it does any work of its own, and after it. */
#pragma once

#include "analysis/findings/subtrees.h"

/* In CPU time. */
struct start_cost {
	int64_t usual_ns; /* the most that such a program is expected to need */
	int64_t start_ns; /* the estimate */
	bool is_sampled;  /* that comes from stacks, and is more than the usual */
	bool has_runtime; /* it starts an interpreter or a virtual machine */
};

/* Forks that made no exec are kept apart from the runs of their command. */
static inline size_t start_cost_index(const struct process *process)
{
	return 2 * (size_t)process->command + !process->has_execed;
}

/* The caller frees the array. */
struct start_cost *start_costs_estimate(const struct report *report);
