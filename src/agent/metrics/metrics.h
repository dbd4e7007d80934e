/* An agent's running totals, in Prometheus's text format. See docs/reference/agent.md. */
#pragma once

#include "model/event.h"
#include "model/strings.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum metric_family {
	/* These have labels, and a series that is no longer updated is dropped in the end. */
	METRIC_CPU,
	METRIC_EVENTS,
	METRIC_MEASURED,
	METRIC_SAMPLED_CPU,
	METRIC_GAPS,

	METRIC_FIRST_PLAIN,
	METRIC_SAMPLED = METRIC_FIRST_PLAIN,
	METRIC_CYCLES,
	METRIC_FAILURES,
	METRIC_MISSED,
	METRIC_LAST_SUCCESS,
	METRIC_SAMPLES,
	METRIC_DROPPED_SAMPLES,
	METRIC_DROPPED_SERIES,
	METRIC_PUSHES,
	METRIC_PUSH_FAILURES,
	METRIC_DROPPED_PUSHES,
	METRIC_FOLDER_SIZE,
	METRIC_DELETED_FILES,
	METRIC_RECOVERED,
	METRIC_OWN_CPU,
	METRIC_OWN_MEMORY,
	METRIC_WINDOW_MEMORY,
	METRIC_FAMILY_COUNT
};

struct series {
	enum metric_family family;
	double value;
	int64_t updated_ns;
};

/* A zeroed set is empty. Times are given in nanoseconds, and written as seconds. */
struct metrics {
	int64_t plain[METRIC_FAMILY_COUNT]; /* an UNKNOWN one is left out */
	struct strings names;		    /* with their labels; ids are indexes of `series` */
	VECTOR(struct series) series;
	int64_t now_ns; /* the caller advances it */
};

void metrics_deinit(struct metrics *metrics);

void metrics_add_count(struct metrics *metrics, const struct event *count);
void metrics_add_gap(struct metrics *metrics, struct bytes kind, int64_t count);
void metrics_add_sampled_cpu(struct metrics *metrics, struct bytes cgroup, int64_t cpu_ns);
/* Drops the series of targets that have not been seen since then. */
void metrics_expire(struct metrics *metrics, int64_t before_ns);

void metrics_append(struct buffer *out, const struct metrics *metrics);
