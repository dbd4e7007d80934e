/* The text of `perf stat`, as a source. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

/* Any text may be: the job's own output can come first, and at any length. */
bool perf_stat_may_start(struct bytes start);
/* Reads all of `input`, and takes it over. `*result` is NULL if it holds no counts. */
MUST_USE struct error *perf_stat_create(struct input *input, struct source **result);
