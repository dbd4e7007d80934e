/*
 * Each command numbers its threads, objects, pipes and stacks afresh, and has its own clock. This
 * gives them numbers that nothing else in the job has, and our times.
 */
#pragma once

#include "import/filters/remote/calls.h"
#include "import/filters/stack_numbers.h"

/* What all the parts share. Their events go to `stack_table.out`. */
struct numbering {
	struct stack_table stack_table;
	track_id last_track;
	uint32_t last_object;
	uint32_t last_pipe;
	/* Remote samples count as those of this EVENT_SAMPLED, so that one profile has them all. */
	struct event sampled;
	int64_t mean_period; /* of its local samples */
};

/* The local job, whose `call` is NULL, or one command. The rest is zeroed at first. */
struct part {
	const struct remote_call *call;
	struct bytes host;
	struct map tracks, objects, pipes;
	struct stack_numbers stacks;
	VECTOR(track_id) processes; /* the first is the command's own */
	struct map ended;	    /* those of them that have */
};

void part_deinit(struct part *part);

/* For one of the part's own times. */
int64_t part_time_of(const struct part *part, int64_t time);
void part_translate(struct part *part, struct numbering *numbering, struct event event);
/* After a command's last event: whatever outlives it is seen for the last time. */
void part_end(const struct part *part, struct numbering *numbering);
