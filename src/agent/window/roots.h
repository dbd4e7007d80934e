/*
 * The processes that an agent was pointed at. A window covers them with all that descend from them,
 * since a child that was born between windows inherits no counter.
 */
#pragma once

#include "base/containers/map.h"
#include "base/error.h"
#include "capture/sources/proc/procfs.h"

/* Its pid may be another's by the next window. */
struct root {
	pid_t pid;
	int64_t start_ticks;
};

typedef VECTOR(struct root) root_list;

MUST_USE struct error *roots_find(const pid_t *pids, size_t count, root_list *roots);

/* The roots and their descendants. Zeroed at first, it lasts until a window's process ends. */
struct root_trees {
	pid_list pids;
	struct map root_by_pid;
};

/* Of the roots that are still running. */
void roots_find_descendants(struct root_trees *trees, const root_list *roots);
