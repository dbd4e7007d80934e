/*
 * The processes that run CPython, and their Python stacks. They are read from outside as they run,
 * and are never stopped. All calls come from one thread.
 */
#pragma once

#include <sys/types.h>

#include "base/containers/buffer.h"

struct pythons;

struct pythons *pythons_create(void);
void pythons_destroy(struct pythons *pythons);

/*
 * The process has a new program or library, which may be an interpreter. This is cheap: the process
 * is looked at only when its stack is first wanted.
 */
void pythons_note_program(struct pythons *pythons, pid_t pid);
/* As above, but a known interpreter stays: the caller reports each exec with pythons_forget(). */
void pythons_note_mapping(struct pythons *pythons, pid_t pid);
/* A child runs what its parent did. */
void pythons_note_fork(struct pythons *pythons, pid_t parent, pid_t child);
void pythons_forget(struct pythons *pythons, pid_t pid);
/* Forgets those that have ended unreported. */
void pythons_sweep(struct pythons *pythons);
/* Whether any noted process runs Python, or has yet to be looked at. */
bool pythons_any(const struct pythons *pythons);

struct python_stack {
	/* Innermost first. Each is a line as a varint, 0 if unknown; then a function and a file,
	 * each ending in a NUL. */
	struct bytes frames;
	bool is_complete;	 /* it reached the outermost frame */
	const char *thread_name; /* only from a poll */
};

/* False if the thread has no Python frames, or they cannot be had. Valid until the next call. */
bool pythons_read(struct pythons *pythons, pid_t pid, pid_t tid, struct python_stack *stack);

typedef void python_sample_handler(void *context, pid_t pid, pid_t tid,
				   const struct python_stack *stack);

struct python_poll_cost {
	int64_t reads;	 /* of files in /proc, and of pieces of memory */
	int64_t samples; /* that they gave */
};

/*
 * For when perf is refused; to be called every `interval_ns`. Gives a stack for each `interval_ns`
 * of CPU that a Python process uses, from a thread that is running. It forgets processes that have
 * gone. The handler must not call back into `pythons`. Polls that wait for a core skew the result:
 * see docs/reference/python.md.
 */
struct python_poll_cost pythons_poll(struct pythons *pythons, int64_t interval_ns,
				     python_sample_handler *handler, void *context);

struct python_losses {
	int64_t unknown_versions; /* processes */
	int64_t unreadable;	  /* processes that we may not read */
	int64_t torn;		  /* stacks that kept changing while they were read */
	char version[32];	  /* the last that was unknown, such as "3.10", or empty */
};

struct python_losses pythons_losses(const struct pythons *pythons);
