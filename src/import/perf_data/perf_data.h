/* perf.data as a source: the samples of `perf record`, or the counts of `perf stat record`. */
#pragma once

#include "import/perf_data/file.h"
#include "model/source.h"

/* Takes over `input`. */
MUST_USE struct error *perf_data_create(struct input *input, struct source **result);
