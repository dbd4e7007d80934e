/* Carries what the live sources see through the tracker and into a recording, tick by tick. */
#pragma once

#include "capture/destination/destination.h"
#include "capture/sources/losses.h"

/* Zeroed at first, but for `warn`. The caller starts the sources, and deinits them. */
struct feed {
	warning_handler *warn;
	struct sources sources;
	struct tracker tracker;
	struct writer *writer;
	bool is_saved; /* every write succeeded */
	struct losses losses;
	int64_t next_tick_ns;
	int64_t next_scan_ns;
	int64_t next_flush_ns;
};

/* `start` is the EVENT_JOB_START, with the job's argv as its text. */
void feed_begin(struct feed *feed, const struct destination *destination, struct event start,
		const struct family *family, enum argv_policy policy);
void feed_deinit(struct feed *feed);

/* Takes samples until there is other work, or another of the sources' epoll descriptors wakes. */
void feed_wait(struct feed *feed);
void feed_work(struct feed *feed);
void feed_flush(struct feed *feed);
/* Flushes, with the losses so far and a mark of how far the recording has come. */
void feed_checkpoint(struct feed *feed);

/* Once the tracker's `end_ns` is set, these two finish the recording. */
void feed_empty(struct feed *feed);
void feed_end(struct feed *feed, int64_t status);
