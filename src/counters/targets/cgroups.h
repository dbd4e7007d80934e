/* Finds cgroups by name, under the v1, v2 and hybrid layouts. */
#pragma once

#include "counters/counts.h"

#define MOUNT_TABLE "/proc/self/mounts"

/* In the order in which a name is looked for. */
enum hierarchy {
	HIERARCHY_PERF, /* v1's perf_event, or else v2 */
	HIERARCHY_V2,
	HIERARCHY_CPUACCT,
	HIERARCHY_MEMORY,
	HIERARCHY_COUNT
};

struct cgroup_mounts {
	char *paths[HIERARCHY_COUNT]; /* NULL for those that are not mounted */
};

/* Call cgroup_mounts_deinit() either way. */
MUST_USE int cgroup_mounts_init(struct cgroup_mounts *mounts, const char *mount_table,
				struct longpole_error *error);
void cgroup_mounts_deinit(struct cgroup_mounts *mounts);

struct cgroup {
	char *label;	  /* its name, or its path if one in another hierarchy has that name */
	const char *name; /* from the root, which is "/"; the end of `label` */
	enum hierarchy hierarchy;
	bool was_named_by_path;
	ino_t inode;
};

struct cgroup_list {
	struct cgroup *items;
	size_t count;
};

void cgroup_list_deinit(struct cgroup_list *list);

/*
 * Adds the cgroups that a name, a glob or a path under a mount matches, unless the list has them.
 * ENOENT if it matches none.
 */
MUST_USE int cgroups_find(const struct cgroup_mounts *mounts, const char *pattern,
			  struct cgroup_list *list, struct longpole_error *error);
/*
 * Where to look for a cgroup of the same name in `hierarchy`. NULL if that is not mounted, or if
 * the cgroup was named by a path under another mount.
 */
const char *cgroup_mount_for(const struct cgroup_mounts *mounts, const struct cgroup *cgroup,
			     enum hierarchy hierarchy);
/* As open() does. It fills in the inode. */
int cgroup_open(const struct cgroup_mounts *mounts, struct cgroup *cgroup);
/* Also if another has its name now. */
bool cgroup_is_gone(const struct cgroup_mounts *mounts, const struct cgroup *cgroup);
