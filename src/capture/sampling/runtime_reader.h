/*
 * Knows which runtime each process runs, and reads the stacks of its threads through that. All
 * calls come from one thread.
 */
#pragma once

#include "perf/record.h"
#include "runtimes/runtime.h"

struct runtime_reader;

struct runtime_reader *runtime_reader_create(void);
void runtime_reader_destroy(struct runtime_reader *reader);

/*
 * The process has a new program or library, which may be a runtime. This is cheap: the process is
 * looked at only when its stack is first wanted.
 */
void runtime_reader_note_program(struct runtime_reader *reader, pid_t pid);
bool runtime_reader_was_noted(const struct runtime_reader *reader, pid_t pid);
/* As above, but a known runtime stays: the caller has the process forgotten at each exec. */
void runtime_reader_note_mapping(struct runtime_reader *reader, pid_t pid);
/* A child runs what its parent did. */
void runtime_reader_note_fork(struct runtime_reader *reader, pid_t parent, pid_t child);
void runtime_reader_forget(struct runtime_reader *reader, pid_t pid);
/* Forgets those that have ended unreported. */
void runtime_reader_sweep(struct runtime_reader *reader);
/* Whether any noted process has a runtime, or has yet to be looked at. */
bool runtime_reader_has_any(const struct runtime_reader *reader);
/* Whether any has a runtime whose stacks are read from the thread, and not from a sample. */
bool runtime_reader_has_live_stacks(const struct runtime_reader *reader);

/*
 * False if the thread has no such frames, or they cannot be had; the stack still names a runtime
 * that we can read. It is valid until the next call. `sample` may be NULL.
 */
bool runtime_reader_read(struct runtime_reader *reader, pid_t pid, pid_t tid,
			 const struct perf_sample *sample, struct runtime_stack *stack);

typedef void polled_stack_handler(void *context, pid_t pid, pid_t tid, const char *thread_name,
				  struct runtime_stack stack);

struct poll_cost {
	int64_t reads;	 /* of files in /proc, and of pieces of memory */
	int64_t samples; /* that they gave */
};

/*
 * For when perf is refused; to be called every `interval_ns`. Gives a stack for each `interval_ns`
 * of CPU that a process with a runtime uses, from a thread that is running. It forgets processes
 * that have gone. The handler must not call back into the reader. Polls that wait for a core skew
 * the result towards the end of each burst of work.
 */
struct poll_cost runtime_reader_poll(struct runtime_reader *reader, int64_t interval_ns,
				     polled_stack_handler *handler, void *context);

/* Queues a gap that names the busy processes that polls had to pass over. */
void runtime_reader_flush_unpolled(struct runtime_reader *reader, int64_t time,
				   struct event_queue *out);

/* The caller may add to them, and flushes them. */
struct runtime_losses *runtime_reader_losses(struct runtime_reader *reader,
					     const struct runtime *runtime);
