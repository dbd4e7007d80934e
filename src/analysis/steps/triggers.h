/* How many steps a run had, and which changed files set them off. */
#pragma once

#include "analysis/report.h"

struct trigger {
	string_id path;	   /* NO_ID if it is not stored */
	bool is_rewritten; /* by a step of this run, and not changed before it */
	step_id writer;	   /* that step, or NO_ID */
	int64_t reader_count;
	int64_t follower_count; /* they read what a reader wrote, or another follower */
};

typedef VECTOR(struct trigger) trigger_list;

/* A step with steps inside does not count, nor does a build tool that had nothing to do. */
struct step_tally {
	int64_t count;		   /* or UNKNOWN */
	int64_t unexplained_count; /* with no trigger; UNKNOWN if none could have been seen */
	trigger_list triggers;	   /* no step counts for two */
};

/* The paths are put in `strings`. The caller frees the triggers. */
struct step_tally tally_steps(const struct report *report, struct strings *strings);

/* The rewritten file that set off most steps, which it marks by step. Its writer may be NO_ID. */
struct trigger triggers_worst_rewrite(const struct report *report, bool *is_set_off);

static inline int64_t trigger_step_count(const struct trigger *trigger)
{
	return trigger->reader_count + trigger->follower_count;
}
