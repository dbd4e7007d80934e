/*
 * The groups of threads that could have woken a waiter: its process's other threads, its children,
 * and the holders of the far ends of its pipes. They are asked about at ever earlier times, which
 * keeps the total cost in proportion to their size.
 */
#pragma once

#include "analysis/graph/recent_runs.h"

enum crowd_kind {
	CROWD_THREADS,	/* of a process */
	CROWD_CHILDREN, /* of a process */
	CROWD_WRITERS,	/* of a pipe */
	CROWD_READERS,	/* of a pipe */
};

struct crowd_member {
	uint64_t key;
	int64_t end_ns;
	thread_id thread;
};

struct crowds {
	const struct tree *tree;
	VECTOR(struct crowd_member) members; /* by crowd, and at first by falling end */
	VECTOR(struct crowd) crowds;
	struct map by_key;
	struct cpu_turns cpu_turns;
	VECTOR(struct crowd_member) chosen; /* the latest view of a very large crowd */
};

void crowds_init(struct crowds *crowds, const struct timeline *timeline);
void crowds_deinit(struct crowds *crowds);

struct crowd_view {
	const struct crowd_member *members;
	size_t count;
};

/*
 * The members that are alive at `time_ns`, and then the one that ended last before it. Of a very
 * large crowd, only some of the living are given, with those that ran at about that time. `id` is a
 * process or a pipe's inode. The view lasts until the next call.
 */
struct crowd_view crowds_at(struct crowds *crowds, enum crowd_kind kind, uint64_t id,
			    int64_t time_ns);
