/* Passes samples through the sources' queue, where they get their threads' tracks. */
#pragma once

#include "capture/sources/sources.h"

/* After perf, whether or not that works. */
void samples_source_start(struct sources *sources, int64_t sample_rate);
