/* The samples of the main event, and the CPU time that they stand for, by cgroup and command. */
#pragma once

#include "base/containers/tally.h"

struct report;

/* A cgroup is the id of its name, or NO_ID where that is unknown. Both tallies are sorted. */
struct cgroup_use {
	struct tally cgroups;  /* in one group */
	struct tally commands; /* grouped by cgroup */
};

/* After ranking_init(). */
void cgroup_use_derive(struct report *report);
void cgroup_use_deinit(struct cgroup_use *use);
