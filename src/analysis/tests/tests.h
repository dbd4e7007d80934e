/* The slowest of a job's tests, and why each took so long. docs/reference/tests.md defines both. */
#pragma once

#include "analysis/spans/spans.h"

struct pool;
struct report;

enum test_cause {
	TEST_CAUSE_UNKNOWN,
	TEST_CAUSE_RUNNING,
	TEST_CAUSE_WAITING,
	TEST_CAUSE_CHILD,
};

struct slow_test {
	span_id span;
	int64_t setup_ns; /* these two are UNKNOWN if it has no such phase */
	int64_t teardown_ns;
	enum test_cause cause;
	int64_t cause_ns;
	char *why; /* "1.00 s asleep in `connect` (db.py:9)"; or NULL */
};

struct tests {
	int64_t count; /* with those that have no span */
	int64_t failed_count;
	int64_t wall_ns;		  /* during which any was under way */
	VECTOR(struct slow_test) slowest; /* those that never ended, and then the longest */
};

/* Gives tests the statuses that follow from how their processes ended. */
void tests_derive_statuses(const struct spans *spans, const struct tree *tree);

/* It needs the report's spans with their loads, its calls and its profile. */
void tests_init(struct tests *tests, const struct report *report);
void tests_deinit(struct tests *tests);

/* NULL for TEST_CAUSE_UNKNOWN. */
const char *test_cause_name(enum test_cause cause);

/* The innermost test that a span is or is in, or NO_ID. `id` may be NO_ID. */
span_id test_around(const struct spans *spans, span_id id);

/* The process that ran it: its own if it has one, or else a worker that ran many. */
static inline process_id test_process(const struct span *test)
{
	return test->worker == NO_ID ? test->owner : test->worker;
}

/* Whether `runner`, such as "jest", was seen to run it. `test` may be NULL. */
bool test_is_of(const struct span *test, const char *runner);

/* Whether a span is a test with no process to itself, as it has under ctest or pytest-forked. */
bool test_is_in_worker(const struct report *report, span_id id);
/* The one that hands out the tests that a process runs: its parent if it is a worker, or itself. */
process_id test_controller_of(const struct tree *tree, process_id worker);

/* Whether the steps of a suite are jest's files. */
bool suite_is_jests(const struct report *report, const struct pool *pool);

/* causes.c: fills in the causes of the slowest. */
void tests_explain(struct tests *tests, const struct report *report);
