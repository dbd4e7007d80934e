/* Carries what the live sources see through the tracker and into a recording, tick by tick. */
#pragma once

#include "capture/destination/destination.h"
#include "capture/sources/sources.h"

/* Zeroed at first, but for `warn`. The caller starts the sources, and deinits them. */
struct pipeline {
	warning_handler *warn;
	struct sources sources;
	struct tracker tracker;
	bool is_saved; /* every write succeeded */
	int64_t next_tick_ns;
	int64_t next_scan_ns;
	int64_t scans_paid_ns; /* when the scans so far will be within their share */
	int64_t next_flush_ns;
};

/* `start` is the EVENT_JOB_START, with the job's argv as its text. */
void pipeline_begin(struct pipeline *pipeline, const struct destination *destination,
		    struct event start, enum argv_policy policy);
void pipeline_deinit(struct pipeline *pipeline);
/* All that the scan finds is put at time 0, so its readings are those that later ones count from.
 */
void pipeline_take_baselines(struct pipeline *pipeline, void (*scan_all)(struct sources *));

/* Takes samples until there is other work, or another of the sources' epoll descriptors wakes. */
void pipeline_wait(struct pipeline *pipeline);
void pipeline_step(struct pipeline *pipeline);
void pipeline_flush(struct pipeline *pipeline);

/* Once the tracker's `end_ns` is set, these two finish the recording. */
void pipeline_drain(struct pipeline *pipeline);
void pipeline_end(struct pipeline *pipeline, int64_t status);
