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
};

void waits_init(struct waits *waits);
void waits_deinit(struct waits *waits);

/* For an EVENT_WAIT_STACK. `thread` is what tree_add() returned. */
void waits_add_stack(struct waits *waits, const struct profile *profile, const struct event *event,
		     thread_id thread);

struct report;

/* After ranking_init(). */
void waits_derive(struct report *report);
/* Whether each wait's reason was recorded, and there is enough blocked time to explain. */
bool waits_are_worth_telling(const struct report *report);
/* Appends the functions of a stack as a list, innermost first. */
void waits_list_stack(const struct report *report, stack_id stack, struct buffer *list);
