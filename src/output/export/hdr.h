/* A histogram of microseconds as HdrHistogram's Java library writes it. */
#pragma once

#include <stdio.h>

#include "base/containers/histogram.h"

/* The percentile table (.hgrm), in milliseconds. */
void hdr_write_percentiles(FILE *out, const struct histogram *histogram);
