/* What the parts that enter one run in a ledger share. */
#pragma once

#include "analysis/diff/run_set.h"
#include "analysis/diff/stable_names.h"

/* The name under which a cgroup's samples are entered among its counters. */
#define SAMPLED_CPU "sampled CPU"
/* Follows the name of a file, as that of a function. */
#define NO_SYMBOL " (no symbol)"

/* In the order of enum measure. */
#define VALUES(...) ((const int64_t[MEASURE_COUNT]){ __VA_ARGS__ })

struct collector {
	struct run_set *set;
	const struct report *report;
	struct run *run;
	struct live_pids pids;
	struct buffer stable, label;
	struct map slice_names;	   /* from the report's string to ours */
	struct map example_counts; /* by label */
	entry_id *commands;	   /* by program */
	span_id *step_spans;  /* by span: itself or the nearest above it that is a step, or NO_ID */
	int64_t *unqueued_ns; /* by span, with those inside it */
	entry_id *steps;      /* by span, for those that are steps */
};

void collector_deinit(struct collector *collector);

/* A string of the report. */
struct bytes collector_text(const struct collector *collector, string_id id);
/* Copies it into the ledger; NO_ID if it is empty. */
string_id collector_intern(struct collector *collector, struct bytes text);

struct entry_key entry_key_for(enum breakdown breakdown, enum entry_kind kind, string_id name);
/* Adds the work if it is new. */
entry_id run_set_entry_for(struct run_set *set, struct entry_key key, string_id family);
/* Adds to the work's reading in the latest run. */
void run_set_measure(struct run_set *set, entry_id id, const int64_t values[MEASURE_COUNT]);
