/* What is running already and is to be recorded: some pids, some cgroups or the whole host. */
#pragma once

#include "base/error.h"
#include "capture/sources/proc/procfs.h"
#include "counters/targets/cgroups.h"

/* With neither pids nor cgroups, it is the whole host. */
struct attach_scope {
	const pid_t *pids;
	size_t pid_count;
	char *const *cgroups; /* names, paths or globs */
	size_t cgroup_count;
	/* Those that are missing, or that there are too few descriptors for, are no error. */
	bool skips_targets;
};

/* The caller deinits both results either way. */
MUST_USE struct error *attach_scope_find_cgroups(const struct attach_scope *scope,
						 struct cgroup_mounts *mounts,
						 struct cgroup_list *list);
/* At least one: the processes named, or those in and below the cgroups, the oldest first. */
MUST_USE struct error *attach_scope_list_processes(const struct attach_scope *scope,
						   pid_list *pids);
MUST_USE struct error *attach_explain_missing(pid_t pid);
