/*
 * The turns on a CPU that were under way at a time, and the last few that had ended. However many
 * threads there are, whichever woke another is likely to be among these. Time only moves backward.
 */
#pragma once

#include "analysis/timeline.h"

struct runner {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
};

struct runners {
	struct spill_reader history;
	VECTOR(struct runner) near;
};

void runners_init(struct runners *runners, const struct timeline *timeline);
void runners_deinit(struct runners *runners);

void runners_rewind(struct runners *runners, int64_t time_ns);
