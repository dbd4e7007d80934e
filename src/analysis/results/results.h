/*
 * The results that test runners wrote. A test that was also observed takes its status from them,
 * and any other becomes an inferred span. docs/reference/test-runners.md has the rules.
 */
#pragma once

#include "analysis/process/timeline.h"
#include "analysis/spans/spans.h"

struct reported_test {
	string_id name;
	string_id path; /* this and the next may be NO_ID */
	string_id status;
	int64_t duration_ns;
	int64_t suite; /* this and the rest are as in the event */
	int64_t suite_duration_ns;
	int64_t suite_start_ns;
	int64_t suite_latest_start_ns;
};

struct result_report {
	process_id writer;
	int64_t opened_ns;
	int64_t written_ns;
	size_t first, count; /* of its tests */
	bool was_observed;   /* so its tests have spans already */
};

/* Zeroed at first. */
struct results {
	VECTOR(struct result_report) reports;
	VECTOR(struct reported_test) tests;
	struct map test_by_span; /* of those that were observed */
	int64_t unplaced_count;	 /* of tests that took time, and could not be given a process */
};

void results_deinit(struct results *results);

/* Ignores events of other kinds. */
void results_add(struct results *results, struct tree *tree, const struct event *event);
/* After spans_finish(), call these in this order. */
void results_join(struct results *results, struct spans *spans, const struct tree *tree);
void results_place(struct results *results, struct spans *spans, const struct timeline *timeline,
		   int64_t wall_ns);
/* Once processes have labels: names each test that its runner did not. */
void results_name_tests(struct spans *spans, struct tree *tree);

/* The rest is for this folder. */

/* Whether a span is of a whole file or package, in the place of the tests in it. */
static inline bool span_is_test_unit(const struct span *span)
{
	return span->kind == SPAN_TEST &&
	       attribute_find(buffer_bytes(&span->attributes), "unit").size;
}
