/* For importers whose slices are all of one process. */
#pragma once

#include "model/event_queue.h"

/* That of the process, and of its first thread. */
#define SLICE_SOURCE_TRACK 1

/* Queues the start of the trace, and of its process. */
static inline void slice_source_begin(struct event_queue *out, int64_t unix_ns, const char *program)
{
	struct event events[] = { event_of(EVENT_JOB_START, 0, TRACK_JOB),
				  event_of(EVENT_PROCESS_START, 0, SLICE_SOURCE_TRACK),
				  event_of(EVENT_EXEC, 0, SLICE_SOURCE_TRACK) };

	events[0].job_start.unix_ns = unix_ns;
	events[0].job_start.only_slices = 1;
	events[2].text = bytes_of(program);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		event_queue_add(out, &events[i]);
}
