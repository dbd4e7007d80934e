/* Turns pids, cgroups or the whole host into what perf_event_open() takes, or into processes. */
#pragma once

#include "base/error.h"
#include "capture/procfs.h"
#include "perf/rings.h"

/* With neither pids nor cgroups, it is the whole host. */
struct attach_scope {
	const pid_t *pids;
	size_t pid_count;
	char *const *cgroups; /* names, paths or globs */
	size_t cgroup_count;
	/* Those that are missing, or that there are too few descriptors for, are no error. */
	bool skips_targets;
};

typedef VECTOR(struct perf_target) target_list;

struct attach_targets {
	target_list all;
	size_t limit;
	int64_t skipped_count; /* that were over the limit */
};

/* Call attach_targets_deinit() either way. */
MUST_USE struct error *attach_targets_init(struct attach_targets *targets,
					   const struct attach_scope *scope);
void attach_targets_deinit(struct attach_targets *targets);

/* At least one: the processes named, or those in and below the cgroups, the oldest first. */
MUST_USE struct error *attach_list_processes(const struct attach_scope *scope, pid_list *pids);
MUST_USE struct error *attach_explain_missing(pid_t pid);
