/* A set of CPUs, as /sys lists them. */
#pragma once

#include "base/core.h"

#define MOST_CPUS 8192

struct cpu_set {
	uint64_t words[MOST_CPUS / 64];
};

struct cpu_set cpu_set_from(struct bytes list);
int cpu_set_count(const struct cpu_set *set);
/* The lowest in the set that is not below `cpu`, or -1. */
int cpu_set_next(const struct cpu_set *set, int cpu);

static inline bool cpu_set_has(const struct cpu_set *set, int cpu)
{
	return set->words[cpu / 64] >> cpu % 64 & 1;
}
