/* Finds the cgroups of a process, in v2 and v1, and reads their limits. */
#pragma once

#include "base/containers/vector.h"
#include "model/event.h"

enum controller {
	CONTROLLER_CPU,
	CONTROLLER_MEMORY,
	CONTROLLER_COUNT
};

struct cgroup {
	enum controller controller;
	bool is_v1;
	char *folder;
};

typedef VECTOR(struct cgroup) cgroup_chain;

void cgroup_chain_deinit(cgroup_chain *chain);

/*
 * Those that the text of a /proc/PID/cgroup names, and all their ancestors. In a container the
 * mount may start part of the way down, so some of the folders may not exist.
 */
cgroup_chain cgroup_chain_parse(struct bytes membership);

/* Whether any cgroup is mounted where these look. */
bool cgroup_is_mounted(void);

/* These two are false if it has no limit, or is gone. Counts are from the cgroup's creation. */
bool cgroup_read_quota(const struct cgroup *cgroup, struct quota_figures *quota);
/* It leaves out the costlier figures if the count of hits is still `known_hit_count`. */
bool cgroup_read_memory_limit(const struct cgroup *cgroup, int64_t known_hit_count,
			      struct memory_limit_figures *limit);

/* The last part of its path. It is empty for the root, which in a container is the container's. */
struct bytes cgroup_name(const struct cgroup *cgroup);
