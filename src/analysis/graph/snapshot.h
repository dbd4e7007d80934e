/* The state of every thread at one time, which can only move backward. */
#pragma once

#include "analysis/graph/thread_groups.h"
#include "analysis/process/timeline.h"

struct snapshot {
	const struct tree *tree;
	int64_t time_ns;
	struct spill_reader history;
	const struct activity *next_older;
	struct activity *activities; /* by thread: the one with start < time <= end */
	process_id *next_reap;	     /* by thread: the first child it reaps from now on */
	int64_t *asked_at_ns; /* by thread, so that waiters cannot blame each other in a circle */
	struct crowds crowds;
};

void snapshot_init(struct snapshot *snapshot, const struct timeline *timeline, int64_t time_ns);
void snapshot_deinit(struct snapshot *snapshot);
void snapshot_rewind(struct snapshot *snapshot, int64_t time_ns);
