/*
 * The rows of one run of `perf stat`. They become counts only when it ends, since its last line may
 * be the one to show its decimal mark and its duration.
 */
#pragma once

#include "counters/counts.h"
#include "counters/perf_stat/row.h"

#define STAT_ADVICE "Run perf stat with LC_ALL=C and -x, -o FILE, and give that file as it is."

/* A zeroed run is empty. */
struct stat_run {
	struct stat_row *rows;
	size_t count;
};

/* Adds the rows to `counts` and empties the run. `elapsed` is in seconds, and may be empty. */
MUST_USE int stat_run_end(struct stat_run *run, struct bytes elapsed,
			  struct longpole_counts *counts, struct longpole_error *error);
