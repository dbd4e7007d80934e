/* What the parts that enter one run in a ledger share. */
#pragma once

#include "analysis/diff/names.h"
#include "analysis/diff/run_set.h"

/* The name under which a cgroup's samples are entered among its counters. */
#define SAMPLED_CPU "sampled CPU"
/* Follows the name of a file, as that of a function. */
#define NO_SYMBOL " (no symbol)"

/* In the order of enum measure. */
#define VALUES(...) ((const int64_t[MEASURE_COUNT]){ __VA_ARGS__ })

struct clerk {
	struct ledger *ledger;
	const struct report *report;
	struct run *run;
	struct live_pids pids;
	struct buffer steady, label;
	struct map slice_names;	   /* from the report's string to ours */
	struct map example_counts; /* by label */
	work_id *commands;	   /* by program */
	span_id *step_spans;  /* by span: itself or the nearest above it that is a step, or NO_ID */
	int64_t *unqueued_ns; /* by span, with those inside it */
	work_id *steps;	      /* by span, for those that are steps */
};

void clerk_deinit(struct clerk *clerk);

/* A string of the report. */
struct bytes clerk_text(const struct clerk *clerk, string_id id);
/* Copies it into the ledger; NO_ID if it is empty. */
string_id clerk_keep(struct clerk *clerk, struct bytes text);

struct work_key work_key_for(enum book book, enum work_kind kind, string_id name);
/* Adds the work if it is new. */
work_id ledger_work_for(struct ledger *ledger, struct work_key key, string_id family);
/* Adds to the work's reading in the latest run. */
void ledger_add(struct ledger *ledger, work_id id, const int64_t values[MEASURE_COUNT]);
