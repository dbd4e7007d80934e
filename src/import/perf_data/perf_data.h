/* The two kinds of perf.data, as sources. Both take over `file`. */
#pragma once

#include "import/perf_data/file.h"
#include "model/source.h"

/* From `perf record`. It is streamed. `file` has at least one event. */
struct source *perf_samples_create(struct perf_file file);
/* From `perf stat record`. It is read whole. */
MUST_USE struct error *perf_counts_create(struct perf_file file, struct source **result);
