/* Runs the profiler on a thread of its own, so that reading a binary never holds up the rings. */
#pragma once

#include "perf/profiler.h"

/* A record for the profiler. It owns the sample, or a reference to the binary. */
struct unwind_item {
	struct perf_record record;
	track_id track;
	struct raw_sample *sample; /* from unwind_thread_copy_sample() */
	struct mapping mapping;
	bool is_wait; /* the sample is of a blocked thread, and stands for no CPU time */
};

struct unwind_thread;

/* Without `wants_thread`, the caller does the work. That suits samples with no native frames. */
struct unwind_thread *unwind_thread_create(bool wants_thread);
void unwind_thread_destroy(struct unwind_thread *unwinder);

/* Before the first item. It takes over the table. */
void unwind_thread_set_kernel_symbols(struct unwind_thread *unwinder, struct symbol_table table);

/*
 * Copies it with all that it points to. NULL if too much is waiting already. It counts as waiting
 * until its item has been run.
 */
struct raw_sample *unwind_thread_copy_sample(struct unwind_thread *unwinder,
					     const struct raw_sample *sample);
/* Gives a copy of `stack` to a sample that was copied without one. */
void unwind_thread_copy_runtime_stack(struct unwind_thread *unwinder, struct raw_sample *sample,
				      struct runtime_stack stack);
/* Items come in time order. */
void unwind_thread_add(struct unwind_thread *unwinder, const struct unwind_item *item);

/*
 * Starts on what has been added, and gives the events that are ready, with times on the records'
 * clock. Only with `is_last` does it wait for them. They are valid until the next call.
 */
struct batch unwind_thread_exchange(struct unwind_thread *unwinder, bool is_last);
