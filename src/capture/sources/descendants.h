/* Tells the job's processes from all others, by what the kernel says of their ancestors. */
#pragma once

#include "base/containers/map.h"
#include "capture/sources/proc/procfs.h"

/* Pids are reused, so a process is known by its start too. */
typedef VECTOR(uint64_t) identity_list;

struct descendants {
	pid_t recorder;
	/* Our children that are not the job's: a helper, or a shell's from before it exec'd us. */
	pid_list excluded;
	/* Of a job that was running already. They count as our children. */
	pid_list roots;
	identity_list daemons; /* that --also joined, which count so too */
};

/* Every child that this process has at this point is excluded. */
void descendants_init(struct descendants *descendants);
void descendants_deinit(struct descendants *descendants);

/* It does nothing if the process has ended. */
void descendants_add_daemon(struct descendants *descendants, pid_t pid);
bool descendants_has_daemon(const struct descendants *descendants, pid_t pid);
/* Appends those that are still there. */
void descendants_list_daemons(const struct descendants *descendants, pid_list *pids);

bool descendants_excludes(const struct descendants *descendants, pid_t child);
/* Appends those that all the others descend from. */
void descendants_list_roots(const struct descendants *descendants, pid_list *roots);

enum ancestry {
	ANCESTRY_DESCENDANT,
	ANCESTRY_OUTSIDER,
	ANCESTRY_VANISHED, /* it ended before we could ask */
};

/* For a descendant, `ancestors` gets it and its ancestors, up to but not including the recorder. */
enum ancestry descendants_check(const struct descendants *descendants, pid_t pid,
				pid_list *ancestors);
/*
 * The same, but `ancestors` may end early, at an ancestor that an earlier call put in `known`. So
 * asking about each process of a deep chain does not cost the square of its depth.
 */
enum ancestry descendants_check_cached(const struct descendants *descendants, struct map *known,
				       pid_t pid, pid_list *ancestors);
