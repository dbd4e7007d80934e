/* The state of run_set_add(), which collects the measurements of one report. */
#pragma once

#include "analysis/diff/run_set.h"
#include "analysis/diff/stable_names.h"

/* In the order of enum measure. */
#define VALUES(...) ((const int64_t[MEASURE_COUNT]){ __VA_ARGS__ })

struct collector {
	struct run_set *set;
	const struct report *report;
	struct run *run;
	struct live_pids pids;
	process_id processes_begun; /* so many are in `pids` */
	struct buffer stable;
	struct map slice_names;	   /* from the report's string to ours */
	struct map example_counts; /* by label */
	uint32_t *tasks;	   /* by index of a task's group: which of the set's it is */
	entry_id *commands;	   /* by program */
	span_id *activity_spans; /* by span: itself or the nearest above it that is an activity, or
				    NO_ID */
	int64_t *unqueued_ns;	 /* by span, with those inside it */
	entry_id *activities;	 /* by span, for those that are activities */
};

/* A string of the report. */
struct bytes collector_text(const struct collector *collector, string_id id);
/* Copies it into the run set; NO_ID if it is empty. */
string_id collector_intern(struct collector *collector, struct bytes text);
/* Adds to the measurement of an entry, which may be new. */
void collector_add(struct collector *collector, struct entry_key key, string_id family,
		   const int64_t values[MEASURE_COUNT]);

/* Whether it is a trace that we made from some other file. */
bool report_is_export(const struct report *report);
void collect_activities(struct collector *collector);
void collect_counts(struct collector *collector);
