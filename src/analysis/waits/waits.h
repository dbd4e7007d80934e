/* The critical path's blocked time: who was blocked, on what, and at which stack. */
#pragma once

#include "analysis/path/path.h"
#include "analysis/waits/stacks.h"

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
	stack_id stack;	    /* that stands for the most time, or NO_ID */
	int64_t stacked_ns; /* the part of the total that stacks stand for */
};

struct waits {
	VECTOR(struct wait_group) groups; /* most time first */
	struct wait_stacks stacks;
	/*
	 * Of struct call_record: the waits at which the path moved on to another thread, which is
	 * given as their waker. Their time is on the path as that thread's, and is in no group.
	 */
	struct spill followed;
	bool are_notable; /* there is enough time with a known reason to be worth a table */
};

void waits_init(struct waits *waits);
void waits_deinit(struct waits *waits);

/* After ranking_init(). */
void waits_finish(struct waits *waits, const struct tree *tree, const struct objects *objects,
		  const struct spill *path);

/*
 * The stack that was read during a record of `followed` or of the log of calls, or NO_ID. Of many
 * short waits only a few have one, so ask of each record until one does.
 */
stack_id waits_stack_of(const struct waits *waits, const struct call_record *record);
