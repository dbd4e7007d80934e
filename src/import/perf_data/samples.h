/* The perf.data that `perf record` writes, as a source. It is streamed. */
#pragma once

#include "import/perf_data/file.h"
#include "model/source.h"

/* Takes over `file`, which has at least one event. */
struct source *perf_samples_create(struct perf_file file);
