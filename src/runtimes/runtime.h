/*
 * What a language runtime provides, so that its functions show in stacks. Processes are read from
 * outside as they run, and are never stopped. A runtime is a folder here, and a line in
 * model/runtimes.def.
 */
#pragma once

#include "model/event_queue.h"
#include "model/frame_kind.h"
#include "runtimes/memory.h"

/* The thread that a runtime is asked about. */
struct runtime_target {
	struct remote_memory memory;
	/* The runtime's own state, each of the size that it asks for, and zeroed at first. */
	void *cache;   /* shared by all processes */
	void *process; /* a forked child gets a copy of its bytes, so it can own nothing */

	/* The rest is only for read_stack(). */
	void *thread;	 /* it may be dropped at any time, so it can own nothing either */
	uint64_t serial; /* of the process; a fork or a new program gets another */
	pid_t ns_tid;	 /* the thread's id in its own pid namespace */
	bool is_main;
	/* Whether the process of `tid` has a thread with that id. */
	bool (*has_thread)(pid_t tid, pid_t ns_tid);
};

enum runtime_match {
	RUNTIME_ABSENT,
	RUNTIME_TOO_EARLY, /* the kernel or the loader is still mapping it */
	RUNTIME_UNKNOWN_VERSION,
	RUNTIME_FOUND,
};

struct runtime_version {
	char text[32]; /* such as "3.10"; empty if there is no telling */
};

enum runtime_reading {
	RUNTIME_READ_WHOLE,
	RUNTIME_READ_TOO_DEEP, /* only the innermost frames */
	RUNTIME_READ_NO_FRAMES,
	RUNTIME_READ_TORN, /* the stack kept changing */
	RUNTIME_READ_GONE, /* the runtime is no longer there, so the process is looked at again */
};

struct runtime {
	enum frame_kind frame_kind;
	/* How its programs' names start, with spaces between, for when only the name is known. */
	const char *programs;
	/*
	 * The native function that runs its frames, which take the place of that and its callers.
	 * What it was calling stays in the stack, unless it is in the same binary.
	 */
	const char *interpreter_loop;

	size_t cache_size, process_size, thread_size;
	void (*cache_deinit)(void *cache); /* may be NULL */

	/* `maps` is the text of /proc/PID/maps. On finding the runtime, it fills in `process`. */
	enum runtime_match (*recognise)(struct runtime_target *target, struct bytes maps,
					struct runtime_version *version);
	/* Fills the empty `frames` by runtime_frame_append(), from the innermost. */
	enum runtime_reading (*read_stack)(struct runtime_target *target, struct buffer *frames);
};

/* It ends in NULL. A process belongs to the first that recognises it. */
extern const struct runtime *const runtimes[];

/* The runtime whose programs are named like this file, or NULL. `match` compares the names. */
const struct runtime *runtime_of_program(struct bytes path,
					 bool (*match)(struct bytes name, const char *program));

struct runtime_frame {
	struct bytes function;
	struct bytes file;
	uint32_t line; /* 0 if unknown */
};

void runtime_frame_append(struct buffer *frames, struct runtime_frame frame);
/* False at the end. The frame borrows from `frames`. */
bool runtime_frame_take(struct bytes *frames, struct runtime_frame *frame);

struct runtime_stack {
	const struct runtime *runtime; /* NULL if there is no stack */
	struct bytes frames;
	bool is_complete; /* it reached the outermost frame */
};

/* What could not be read of one runtime. */
struct runtime_losses {
	int64_t unknown_versions; /* processes */
	int64_t denied;		  /* processes that we may not read */
	int64_t missed;		  /* stacks that were torn, or read too late */
	struct runtime_version last_unknown;
};

/* Queues them as gaps, and sets the counts back to zero. */
void runtime_losses_flush(struct runtime_losses *losses, const struct runtime *runtime,
			  int64_t time, struct event_queue *out);
