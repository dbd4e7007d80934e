/* A histogram of microseconds in HdrHistogram's two text formats, as Java writes them. */
#pragma once

#include <stdio.h>

#include "base/containers/histogram.h"
#include "base/error.h"

/* The percentile table (.hgrm), in milliseconds. */
void hdr_write_percentiles(FILE *out, const struct histogram *histogram);
/* A log (.hlog) of one interval in the V2 encoding. `start_unix_ns` may be UNKNOWN. */
MUST_USE struct error *hdr_write_log(FILE *out, const struct histogram *histogram,
				     int64_t start_unix_ns, int64_t length_ns);
