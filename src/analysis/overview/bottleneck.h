/* What bounds a job, and so whether more cores or more job slots would make it faster. */
#pragma once

#include "analysis/steps/steps.h"

enum bottleneck_kind {
	BOTTLENECK_UNKNOWN,
	BOTTLENECK_CPU,	      /* more cores would help */
	BOTTLENECK_SATURATED, /* it filled its cores, and nothing shows whether it could use more */
	BOTTLENECK_SLOTS,     /* more job slots would help, on the same cores */
	BOTTLENECK_CONTENTION, /* other work, or a quota, kept it from its cores */
	BOTTLENECK_WAITS,
	BOTTLENECK_STEP, /* one step, or the job's first process, had most of the critical path */
	BOTTLENECK_CHAIN,
};

/* Unless its kind is known, it says nothing else. */
struct bottleneck {
	enum bottleneck_kind kind;
	int64_t path_ns;   /* that contention, waits or the one step took of the critical path */
	string_id subject; /* the label of that step, or NO_ID */

	/* The scheduler whose slots count, and its option for them. These two may be empty. */
	string_id scheduler;
	struct bytes option;
	int64_t slots; /* UNKNOWN if there is no scheduler, or no limit */

	/* With more slots, on the same cores. */
	int64_t more_slots;
	int64_t with_more_slots_ns;

	/* With more cores. */
	bool more_cores_help;
	int64_t more_cores;
	int64_t slots_for_more_cores; /* UNKNOWN if those that it had would do */
	int64_t with_more_cores_ns;
	int64_t least_ns; /* with any number; UNKNOWN if unseen steps may be what limits that */
};

/* It needs the report's bounds, ranking and pending waits, and `is_mostly_blocked`. */
struct bottleneck bottleneck_find(const struct report *report);
/* NULL for BOTTLENECK_UNKNOWN. */
const char *bottleneck_kind_name(enum bottleneck_kind kind);

/* Whether so much ran in steps that keep their recorded order that a replay understates gains. */
bool bottleneck_is_obscured(const struct steps *steps);
