/* The samples and counts of a source that fall in a period. */
#pragma once

#include "base/moment.h"
#include "model/source.h"

/*
 * Takes over `source`. One that has only samples comes to start and end with the period. A job or
 * a trace is kept whole but for its samples and counts, and says so in a gap. With a `name`, it is
 * an error if the period misses the source altogether.
 */
struct source *source_excerpt(struct source *source, struct period period, const char *name);

MUST_USE struct error *excerpt_error_outside(const char *name, int64_t start_unix_ns,
					     int64_t length_ns);
