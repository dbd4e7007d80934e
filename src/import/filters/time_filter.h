/* The samples and counts of a source that fall in a range of time. */
#pragma once

#include "base/time_range.h"
#include "model/source.h"

/*
 * Takes over `source`. One that has only samples comes to start and end with the range. A job or
 * a trace is kept whole but for its samples and counts, and says so in a gap. With a `name`, it is
 * an error if the range misses the source altogether.
 */
struct source *source_with_time_filter(struct source *source, struct time_range range,
				       const char *name);

MUST_USE struct error *time_filter_error_outside(const char *name, int64_t start_unix_ns,
						 int64_t length_ns);
