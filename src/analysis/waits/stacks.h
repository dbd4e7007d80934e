/* The stacks that were read from blocked threads. A zeroed set is empty. */
#pragma once

#include "analysis/profile/profile.h"

struct wait_stacks {
	VECTOR(struct wait_stack) all; /* after wait_stacks_finish(), by thread and time */
};

void wait_stacks_deinit(struct wait_stacks *stacks);

/* For an EVENT_WAIT_STACK. `thread` is what tree_add() returned. */
void wait_stacks_add(struct wait_stacks *stacks, const struct profile *profile,
		     const struct event *event, thread_id thread);
void wait_stacks_finish(struct wait_stacks *stacks);

/* The last that was read from `thread` from `start_ns` up to `end_ns`, or NO_ID. */
stack_id wait_stacks_find(const struct wait_stacks *stacks, thread_id thread, int64_t start_ns,
			  int64_t end_ns);
