/* What a run of each command costs before it does any work of its own, and after it. */
#pragma once

#include "analysis/findings/subtrees.h"

/* Fewer runs than this are not worth joining. */
#define FEWEST_STARTS 6
/* A slow parser, such as a C++ compiler's. A file cannot explain more CPU than this. */
#define SLOWEST_BYTE_NS 400

/* In CPU time. */
struct start_cost {
	int64_t usual_ns; /* the most that such a program is expected to need */
	int64_t start_ns; /* the estimate */
	int64_t noise_ns; /* by how much a run may stand out, and yet be like the others */
	bool is_sampled;  /* that comes from stacks, and is more than the usual */
	bool has_runtime; /* it starts an interpreter or a virtual machine */
};

/* Forks that made no exec are kept apart from the runs of their command. */
static inline size_t start_cost_index(const struct process *process)
{
	return 2 * (size_t)process->command + !process->has_execed;
}

static inline bool start_is_most_of(const struct start_cost *cost, int64_t cpu_ns)
{
	return (cpu_ns - cost->noise_ns) / 2 <= cost->start_ns;
}

/* The caller frees the array. */
struct start_cost *start_costs_estimate(const struct report *report);
