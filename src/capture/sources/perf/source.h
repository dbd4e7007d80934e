/* The perf source: forks, execs, exits and switches unless BPF gives them, and rings of samples. */
#pragma once

#include "capture/sources/sources.h"
#include "perf/session.h"

struct perf_source {
	struct perf_session *session;
	bool has_yielded;
};

/* A `sample_rate` of 0 is for no samples. */
void perf_source_start(struct sources *sources, const pid_t *threads, size_t count,
		       int64_t sample_rate);

/* Its context is the sources. */
perf_handler perf_source_add_record;
void perf_source_track_record(struct tracker *tracker, const struct perf_record *record);

/* Whether the rings have taken from the locked memory that a user's processes share. */
bool perf_source_has_borrowed_memory(const struct sources *sources);
/* Stops for good, to give that back: the job's own profiler comes first. */
void perf_source_yield(struct sources *sources);
