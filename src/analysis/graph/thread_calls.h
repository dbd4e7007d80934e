/*
 * Lays the log of calls over the timeline. A call is reported when it returns, too late to shape
 * the activities that it covers, so they are refined here, as the walk goes back in time.
 */
#pragma once

#include "analysis/waits/calls.h"

struct nearby_call {
	struct call_record record;
	bool is_counted;  /* in a segment of the path */
	bool is_followed; /* to whoever ended it */
};

/* The records of a thread that lie near the present. Those of several calls can overlap. */
struct nearby_calls {
	thread_id thread;
	int count;
	struct nearby_call items[6];
};

struct thread_calls {
	const struct tree *tree;
	struct spill_reader log;
	const struct call_record *next_older;
	KEYED_VECTOR(struct nearby_calls) by_thread;
	size_t count_to_sweep_at;
	KEYED_VECTOR(struct call_record) samples; /* by process: see thread_calls_sample() */
};

void thread_calls_init(struct thread_calls *calls, const struct tree *tree,
		       const struct spill *log);
void thread_calls_deinit(struct thread_calls *calls);

/* The time never rises. This invalidates what the other functions have returned. */
void thread_calls_rewind(struct thread_calls *calls, int64_t time_ns);
/* NULL if there are none. */
struct nearby_calls *thread_calls_of(const struct thread_calls *calls, thread_id thread);

/*
 * Narrows `activity` to the wait or the work around `time_ns`, and gives it what the calls tell of
 * its reason and its waker. Returns the call that its blocked time was spent in, or NULL.
 */
struct nearby_call *thread_calls_refine(const struct thread_calls *calls, struct activity *activity,
					int64_t time_ns);

/*
 * Scans fall in only some of a series of short waits, and those stand for the rest. This gives the
 * one that was found in the thread's process soon after such a wait, or NULL.
 */
const struct call_record *thread_calls_sample(const struct thread_calls *calls, thread_id thread,
					      int64_t start_ns, int64_t end_ns);
