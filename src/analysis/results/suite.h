/* The steps of results_place(). */
#pragma once

#include "analysis/results/results.h"

/* A runner may write this much later for one suite than for the next. */
#define LONGEST_SHIFT (250 * MILLISECOND)

/* Tests that are neighbours in a file, and ran one after another unless they overlapped. */
struct suite {
	const struct result_report *report;
	const struct reported_test *tests;
	size_t count;
	int64_t busy_ns; /* the sum of their lengths */
	int64_t length_ns;
	int64_t end_ns;
	span_id unit;	     /* the span of their file, or NO_ID */
	process_id executor; /* that ran them, or NO_ID if that is in doubt */
};

static inline int64_t suite_start_ns(const struct suite *suite)
{
	return suite->end_ns - suite->length_ns;
}

/* executors.c: finds what ran a suite. */

struct executors {
	const struct results *results;
	const struct tree *tree;
	const struct spans *spans;
	VECTOR(process_id) workers; /* that a runner started to run its tests */
	VECTOR(span_id) units;	    /* the spans of files */

	/* Those of them that are below the chosen writer. */
	process_id writer;
	VECTOR(process_id) own_workers;
	VECTOR(span_id) own_units;
	bool writer_only_relays;
};

void executors_init(struct executors *executors, const struct results *results,
		    const struct tree *tree, const struct spans *spans);
void executors_deinit(struct executors *executors);
void executors_choose_writer(struct executors *executors, process_id writer);
/* These give NO_ID unless there is exactly one. The second needs the suite's end. */
span_id executors_find_unit(const struct executors *executors, const struct suite *suite);
process_id executors_find_process(const struct executors *executors, const struct suite *suite);

/* intervals.c: moves processes into the spans of the tests that they ran. */

struct test_interval {
	process_id executor;
	span_id test;
	int64_t start_ns;
	int64_t end_ns;
	/* What the executor had used by then. */
	int64_t cpu_at_start_ns;
	int64_t cpu_at_end_ns;
};

typedef VECTOR(struct test_interval) interval_list;

/* They are sorted by executor and time, and do not overlap. Gives how many could not be applied. */
int64_t intervals_apply(interval_list *intervals, struct spans *spans,
			const struct timeline *timeline);
