/* What the findings about a lack of cores share. */
#pragma once

#include "analysis/findings/finder.h"

segment_test queueing_test;

/* The wall time that the job would have saved if its runnable threads had had `cores` in full. */
int64_t queueing_gain_ns(const struct report *report, int64_t cores);

/* The label that has the most open time in the segments that pass a test; or NO_ID. */
string_id queueing_top_label(const struct report *report, const struct findings *findings,
			     segment_test *test, const void *context);

/* "cgroup `ci`", or "its cgroup" for NO_ID. The caller frees it. */
char *queueing_cgroup(const struct report *report, string_id name);
