/* Writes what the sources could not do, or lost, into the recording as gaps. */
#pragma once

#include "capture/sources/sources.h"
#include "model/gap.h"

/* The counts that have been written so far. Zeroed at first. */
struct losses {
	int64_t reported[GAP_UNKNOWN];
};

/* What is missing from the start: sources that are off or failed, and withheld arguments. */
void losses_report_setup(struct tracker *tracker, const struct sources *sources);
/* What has been lost since the last call. */
void losses_report_new(struct losses *losses, struct tracker *tracker,
		       const struct sources *sources);
/* What shows only once everything has been tracked. */
void losses_report_end(struct tracker *tracker);
