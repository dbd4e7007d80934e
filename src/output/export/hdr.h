/* A histogram of microseconds in HdrHistogram's two text formats, as Java writes them. */
#pragma once

#include <stdio.h>

#include "base/containers/histogram.h"

/* The percentile table (.hgrm), in milliseconds. */
void hdr_write_percentiles(FILE *out, const struct histogram *histogram);
