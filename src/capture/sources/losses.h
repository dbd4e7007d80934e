/* Writes what the sources could not do, or lost, into the recording as gaps. */
#pragma once

#include "capture/sources/sources.h"

/* The counts that have been written so far. Zeroed at first. */
struct losses {
	int64_t hidden[WIRE_SIGHT_END];
	int64_t messages;
	int64_t malformed;
	int64_t outsiders;
	int64_t perf_records;
	int64_t late_cpus;
	int64_t yields;
	int64_t bpf_records;
	int64_t span_messages;
	int64_t withheld;
	int64_t unheard_playbooks;
	int64_t trace_notes;
	int64_t privileges;
};

/* What is missing from the start: sources that are off or failed, and withheld arguments. */
void losses_report_setup(struct tracker *tracker, const struct sources *sources);
/* What has been lost since the last call. */
void losses_report_new(struct losses *losses, struct tracker *tracker,
		       const struct sources *sources);
/* What shows only once everything has been tracked. */
void losses_report_end(struct tracker *tracker);
