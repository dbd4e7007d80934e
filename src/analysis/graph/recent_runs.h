/*
 * The turns on a CPU that were under way at a time, and the last few that had ended. However many
 * threads there are, whichever woke another is likely to be among these. Time only moves backward.
 */
#pragma once

#include "analysis/process/timeline.h"

struct cpu_turn {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
};

struct cpu_turns {
	struct spill_reader history;
	VECTOR(struct cpu_turn) near;
};

void cpu_turns_init(struct cpu_turns *turns, const struct timeline *timeline);
void cpu_turns_deinit(struct cpu_turns *turns);

void cpu_turns_rewind(struct cpu_turns *turns, int64_t time_ns);
