/* The programs that start a process for each test, package or file. */
#pragma once

#include "base/core.h"

/* Arguments are matched by lists of patterns, as in base/patterns.h, which may be NULL. */
struct test_runner {
	const char *name;
	const char *programs;
	const char *verbs; /* one of its arguments must match */
	/* With such an argument, it runs tests only while its log is open. */
	const char *other_work;
	const char *tests;   /* a word of the child's argv must match */
	const char *helpers; /* and none may match this */
	/* What a child tests. If NULL, a log gives its name and status. */
	const char *unit;
	bool runs_files_itself; /* as its look-ups of snapshots show; its children are no tests */
};

/* NULL if it is none. */
const struct test_runner *test_runner_of(struct bytes argv);
bool test_runner_has_other_work(const struct test_runner *runner, struct bytes argv);
bool test_runner_child_is_test(const struct test_runner *runner, struct bytes argv);
