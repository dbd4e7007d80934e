/* Runs the profiler on a thread of its own, so that reading a binary never holds up the rings. */
#pragma once

#include "perf/profiler.h"

/* A sample with copies of all that it points to. */
struct carried_sample {
	size_t size;
	struct taken_sample taken;
	char *python_frames; /* if they were added later */
	char bytes[];
};

/* A record for the profiler. It owns the sample, or a reference to the binary. */
struct errand {
	struct perf_record record;
	track_id track;
	struct carried_sample *sample;
	struct mapping mapping;
	bool is_wait; /* the sample is of a blocked thread, and stands for no CPU time */
};

struct stack_worker;

struct stack_worker *stack_worker_create(void);
void stack_worker_destroy(struct stack_worker *worker);

/* Before the first errand. It takes over the table. */
void stack_worker_set_kernel_symbols(struct stack_worker *worker, struct symbol_table table);

/* NULL if too much is waiting already. It counts as waiting until its errand has been run. */
struct carried_sample *stack_worker_carry(struct stack_worker *worker,
					  const struct taken_sample *sample);
/* Gives a copy of `frames` to a sample that was carried without any. */
void stack_worker_carry_python(struct stack_worker *worker, struct carried_sample *sample,
			       struct bytes frames);
/* Errands come in time order. */
void stack_worker_add(struct stack_worker *worker, const struct errand *errand);

/*
 * Starts on what has been added, and gives the events that are ready, with times on the records'
 * clock. Only with `is_last` does it wait for them. They are valid until the next call.
 */
struct batch stack_worker_exchange(struct stack_worker *worker, bool is_last);
