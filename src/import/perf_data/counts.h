/* The perf.data that `perf stat record` writes, as a source. */
#pragma once

#include "import/perf_data/file.h"
#include "model/source.h"

/* Reads all of `file`, and takes it over. */
MUST_USE struct error *perf_counts_create(struct perf_file file, struct source **result);
