/*
 * The groups of threads that could have woken a waiter: its process's other threads, its children,
 * and the holders of the far ends of its pipes. They are asked about at ever earlier times, which
 * keeps the total cost in proportion to their size.
 */
#pragma once

#include "analysis/process/timeline.h"

enum thread_group_kind {
	GROUP_THREADS,	/* of a process */
	GROUP_CHILDREN, /* of a process */
	GROUP_WRITERS,	/* of a pipe */
	GROUP_READERS,	/* of a pipe */
	GROUP_DAEMON,	/* the threads of a daemon, and of its descendants */
};

struct group_member {
	uint64_t key;
	int64_t end_ns;
	thread_id thread;
};

struct thread_groups {
	const struct tree *tree;
	bool is_indexed; /* not before the first question, since many jobs need no guess */
	VECTOR(struct group_member) members; /* by group, and at first by falling end */
	VECTOR(struct member_range) ranges;
	struct map range_by_key;

	/* For very large groups. */
	struct spill_reader history;
	VECTOR(struct cpu_run) recent_runs;
	VECTOR(struct group_member) chosen; /* the latest answer */
};

void thread_groups_init(struct thread_groups *groups, const struct timeline *timeline);
void thread_groups_deinit(struct thread_groups *groups);

struct thread_group {
	const struct group_member *members;
	size_t count;
};

/*
 * The members that are alive at `time_ns`, and then the one that ended last before it. Of a very
 * large group, only some of the living are given, with those that ran at about that time. `id` is a
 * process or a pipe's inode. The answer lasts until the next call.
 */
struct thread_group thread_groups_at(struct thread_groups *groups, enum thread_group_kind kind,
				     uint64_t id, int64_t time_ns);
