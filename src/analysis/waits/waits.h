/* The critical path's blocked time: who was blocked, on what, and at which stack. */
#pragma once

#include "analysis/path/path.h"
#include "analysis/profile/profile.h"

/* The waits of all the processes with one label that agree in all of the first few fields. */
struct wait_group {
	string_id label;
	enum wait_reason reason;
	enum call call;
	bool has_timed_out;
	object_id object; /* NO_ID, or one of those with the same kind and name */
	string_id peer;	  /* the name of a process outside the job, or NO_ID */

	bool is_inferred; /* its longest was */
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
	/*
	 * Of struct call_record: the waits at which the path moved on to another thread, which is
	 * given as their waker. Their time is on the path as that thread's, and is in no group.
	 */
	struct spill followed;
	bool are_notable; /* there is enough time with a known reason to be worth a table */
};

void waits_init(struct waits *waits);
void waits_deinit(struct waits *waits);

/* For an EVENT_WAIT_STACK. `thread` is what tree_add() returned. */
void waits_add_stack(struct waits *waits, const struct profile *profile, const struct event *event,
		     thread_id thread);

/* After ranking_init(). */
void waits_finish(struct waits *waits, const struct tree *tree, const struct objects *objects,
		  const struct spill *path);
