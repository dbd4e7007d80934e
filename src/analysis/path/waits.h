/* The critical path's blocked time: who was blocked, on what, and at which stack. */
#pragma once

#include "analysis/path/path.h"
#include "analysis/profile/profile.h"

/* The waits of all the processes with one label, for one reason and one peer. */
struct wait_group {
	string_id label;
	enum wait_reason reason;
	string_id peer; /* the name of a process outside the job, or NO_ID */
	int64_t count;
	int64_t total_ns;
	int64_t longest_ns;
	process_id process; /* that had the longest */
	stack_id stack;	    /* of the longest that has one, or NO_ID */
	int64_t stack_wait_ns;
};

struct waits {
	VECTOR(struct wait_group) groups; /* most time first */
	struct spill stacks;		  /* as they were read */
	bool are_notable; /* each one's reason was recorded, and there is enough time to explain */
};

void waits_init(struct waits *waits);
void waits_deinit(struct waits *waits);

/* For an EVENT_WAIT_STACK. `thread` is what tree_add() returned. */
void waits_add_stack(struct waits *waits, const struct profile *profile, const struct event *event,
		     thread_id thread);

/* After ranking_init(). */
void waits_finish(struct waits *waits, const struct tree *tree, const struct spill *path);
