/* Builds small runs by code, adds them to a run set, and checks their comparison. */
#pragma once

#include "support/support.h"

#include "analysis/diff/diff.h"
#include "base/units.h"

/* A child of the root, which runs and then waits, in a span of its own if that has attributes. */
struct child {
	const char *argv;
	int64_t start_ms, cpu_ms, wait_ms;
	const char *span;
	int64_t queued_ms; /* after its wait */
};

#define JOB(...) ((const struct child[]){ __VA_ARGS__, { 0 } })

struct sampling {
	const char *event;
	int64_t period, interval_ns;
	bool is_clock;
};

void add_job_run(struct run_set *set, enum side side, const struct child *children);
/* A playbook whose one task runs `argv`, which waits. */
void add_playbook_run(struct run_set *set, enum side side, const char *argv, int wait_ms);
void add_run_with_gap(struct run_set *set, enum side side, const char *gap, int64_t count);
/* With so many samples of the functions "steady" and "hot". */
void add_sampled_run(struct run_set *set, enum side side, struct sampling how, int64_t steady,
		     int64_t hot);

void compare_runs(struct diff *diff, struct run_set *set);
void compare_jobs(struct diff *diff, struct run_set *set, const struct child *old,
		  const struct child *new);
void check_row(const struct diff *diff, const struct diff_row *row, const char *name,
	       int64_t members, int64_t effect_ms);
