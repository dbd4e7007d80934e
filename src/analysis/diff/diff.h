/* The comparison of two sets of runs of a job, and the verdict on it. Outputs only format it. */
#pragma once

#include "analysis/diff/step_change.h"

#define METRIC_COUNT (TOTAL_PROCESSES + 1)

enum verdict {
	VERDICT_NONE, /* there is no limit */
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_REFUSED,
};

struct diff_options {
	enum total metric;
	int64_t limit_millionths; /* of the old figure; UNKNOWN for no limit */
};

struct diff {
	const struct run_set *set;
	struct diff_options options;
	int64_t run_counts[SIDE_COUNT];
	struct change totals[TOTAL_COUNT];
	struct step_change steps;

	/* Each has the greatest effect first. */
	row_list changes;  /* activities, by family */
	row_list programs; /* commands, by family */
	row_list tests;	   /* those of `spans`, by the change in their own wall time */
	row_list spans, commands, functions, counters;
	enum measure function_measure; /* the best that all runs have in common */

	enum verdict verdict;
	char *refusal;	      /* why it was refused, or NULL */
	VECTOR(char *) notes; /* sentences on what makes the sides hard to compare */
};

/* The set must have a run on each side, and outlive the comparison. */
void diff_init(struct diff *diff, const struct run_set *set, struct diff_options options);
void diff_deinit(struct diff *diff);

/* Wall time, unless all that it says is how long the runs were sampled. */
enum total metric_usual_for(const struct run_set *set);

const char *side_name(enum side side);
/* As --metric names it, and as a sentence does. */
const char *metric_name(enum total metric);
const char *metric_words(enum total metric);

static inline struct bytes diff_string(const struct diff *diff, string_id id)
{
	return id == NO_ID ? bytes_of("") : strings_get(&diff->set->strings, id);
}
