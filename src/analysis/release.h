/* Answers, for a thread that was waiting, "what let it go on?". The rules are in docs/metrics.md.
 */
#pragma once

#include "analysis/crowds.h"
#include "analysis/timeline.h"

/* The state of every thread at one moment, which can only move backward. */
struct moment {
	const struct tree *tree;
	int64_t time_ns;
	struct spill_reader history;
	const struct slice *next_older;
	struct slice *slices;  /* by thread: the one with start < time <= end */
	process_id *next_reap; /* by thread: the first child it reaps from now on */
	int64_t *asked_at_ns;  /* by thread, so that waiters cannot blame each other in a circle */
	struct crowds crowds;
};

void moment_init(struct moment *moment, const struct timeline *timeline, int64_t time_ns);
void moment_deinit(struct moment *moment);
void moment_rewind(struct moment *moment, int64_t time_ns);

struct release {
	thread_id thread; /* NO_ID if the time is the thread's own */
	bool is_inferred;
	int64_t time_ns; /* within the waiter's slice and the releaser's life */
};

/* `thread` must be alive at the moment. */
struct release release_find(struct moment *moment, thread_id thread);
