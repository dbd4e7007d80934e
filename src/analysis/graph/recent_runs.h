/*
 * The runs on a CPU that were under way at a time, and the last few that had ended. However many
 * threads there are, whichever woke another is likely to be among these. Time only moves backward.
 */
#pragma once

#include "analysis/process/timeline.h"

struct cpu_run {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
};

struct recent_runs {
	struct spill_reader history;
	VECTOR(struct cpu_run) near;
};

void recent_runs_init(struct recent_runs *runs, const struct timeline *timeline);
void recent_runs_deinit(struct recent_runs *runs);

void recent_runs_rewind(struct recent_runs *runs, int64_t time_ns);
