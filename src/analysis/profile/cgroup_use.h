/* The samples of the main event, and the CPU time that they stand for, by cgroup and command. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/containers/tally.h"

/* A cgroup is the id of its name, or NO_ID where that is unknown. Both tallies are sorted. */
struct cgroup_use {
	struct tally cgroups;  /* in one group */
	struct tally commands; /* grouped by cgroup */
};

/* After ranking_init(). */
void cgroup_use_init(struct cgroup_use *use, const struct profile *profile,
		     const struct tree *tree);
void cgroup_use_deinit(struct cgroup_use *use);
