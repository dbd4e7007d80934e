/*
 * Turns samples into events, live or from a file. It follows each process's mappings and each
 * thread's name, unwinds, and names the frames. Everything must come in time order.
 */
#pragma once

#include "model/event_queue.h"
#include "perf/record.h"
#include "runtimes/runtime.h"
#include "symbols/address_space.h"

struct profiler_options {
	struct event_queue *out;
	const char *machine; /* as uname gives it */
	struct symbol_search search;
	bool is_live; /* on this kernel, now: so read little, and let go of what has ended */
};

struct profiler;

struct profiler *profiler_create(const struct profiler_options *options);
void profiler_destroy(struct profiler *profiler);

/* Takes over the table. `shift` leads from a sample's address to one in it. */
void profiler_set_kernel_symbols(struct profiler *profiler, struct symbol_table table,
				 uint64_t shift);

/* A fork, an exec, a name or an exit. */
void profiler_follow(struct profiler *profiler, const struct perf_record *record);
/* After the last record. It queues the names that came late, and the gaps. */
void profiler_finish(struct profiler *profiler);
/* For a binary of the kernel, `pid` does not matter. */
void profiler_map(struct profiler *profiler, int32_t pid, struct mapping mapping);

struct raw_sample {
	int32_t pid;
	int32_t tid;
	struct perf_sample native;
	struct runtime_stack runtime_stack;
	bool lacks_native; /* it was polled, so `native` has only a period */
	bool is_private;   /* so no path is kept: it may have been an argument */
};

/* Where unwinding starts. It borrows the sample's stack. */
struct unwinding unwinding_of_sample(const struct perf_sample *sample,
				     const struct cpu_family *family);

/* Fills in the stack of an EVENT_SAMPLE, after queueing whatever that needs defined. */
void profiler_resolve(struct profiler *profiler, const struct raw_sample *sample,
		      struct event *event);
