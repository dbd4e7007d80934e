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
	span_id unit;	 /* the span of their file, or NO_ID */
	process_id host; /* that ran them, or NO_ID if that is in doubt */
};

static inline int64_t suite_start_ns(const struct suite *suite)
{
	return suite->end_ns - suite->length_ns;
}

/* hosts.c: finds what ran a suite. */

struct hosts {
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

void hosts_init(struct hosts *hosts, const struct results *results, const struct tree *tree,
		const struct spans *spans);
void hosts_deinit(struct hosts *hosts);
void hosts_choose_writer(struct hosts *hosts, process_id writer);
/* These give NO_ID unless there is exactly one. The second needs the suite's end. */
span_id hosts_find_unit(const struct hosts *hosts, const struct suite *suite);
process_id hosts_find_process(const struct hosts *hosts, const struct suite *suite);

/* stays.c: moves processes into the spans of the tests that they ran. */

struct stay {
	process_id host;
	span_id test;
	int64_t start_ns;
	int64_t end_ns;
	/* What the host had used by then. */
	int64_t cpu_at_start_ns;
	int64_t cpu_at_end_ns;
};

typedef VECTOR(struct stay) stay_list;

/* They are sorted by host and time, and do not overlap. Gives how many could not be applied. */
int64_t stays_apply(stay_list *stays, struct spans *spans, const struct timeline *timeline);
