/*
 * What a language runtime provides, so that its functions show in stacks. Processes are read from
 * outside as they run, and are never stopped. A runtime is a folder here, and a line in
 * model/runtimes.def.
 */
#pragma once

#include "model/event_queue.h"
#include "model/frame_kind.h"
#include "runtimes/memory.h"
#include "symbols/code_table.h"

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
	/*
	 * Its registers and the copy of its stack, as the sample found them. Of a blocked thread,
	 * only the pc and the stack pointer may be known. Only for a runtime that needs perf.
	 */
	const struct unwinding *sample;
	/* Whether the process of `tid` has a thread with that id. */
	bool (*has_thread)(pid_t tid, pid_t ns_tid);
	/* Set by read_stack() if the sample was not enough: it needed what the thread soon changes.
	 */
	bool is_perishable;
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

/* Work that a runtime does for itself, which is shown as one function. */
struct runtime_service {
	const char *name; /* such as "[garbage collection]" */
	/* How the names of its threads, or of its native functions, start, with | between. */
	const char *threads;
	const char *functions;
};

struct runtime {
	enum frame_kind frame_kind;
	/* How its programs' names start, with spaces between, for when only the name is known. */
	const char *programs;
	/* A native function that only its own binary defines. May be NULL. */
	const char *own_function;
	/*
	 * How the names of the native functions that run its frames start. The frames take the
	 * place of the innermost such function, and of its callers. May be NULL.
	 */
	const char *interpreter_loop;
	/* Of those, the ones that say what a frame was doing, and so stay; with | between. */
	const char *telling_builtins;
	/*
	 * Its frames also take the place of code that has no file. They are read from the sample's
	 * copy of the stack, and so fit the native frames inside them, which all stay. Otherwise
	 * those of its own binary are dropped.
	 */
	bool compiles;
	bool needs_perf;			/* it cannot be polled */
	const struct runtime_service *services; /* ends in one with no name. May be NULL. */
	/*
	 * The tables that name and unwind its code in a binary, in place of read_stack(). May be
	 * NULL. One of its services keeps its outermost function and the callers of that.
	 */
	const struct code_table_format *code_table;

	size_t cache_size, process_size, thread_size;
	void (*cache_deinit)(void *cache); /* may be NULL */

	/* `maps` is the text of /proc/PID/maps. On finding the runtime, it fills in `process`. */
	enum runtime_match (*recognise)(struct runtime_target *target, struct bytes maps,
					struct runtime_version *version);
	/* Fills the empty `frames` by runtime_frame_append(), from the innermost. May be NULL. */
	enum runtime_reading (*read_stack)(struct runtime_target *target, struct buffer *frames);
};

/* It ends in NULL. A process belongs to the first that recognises it. */
extern const struct runtime *const runtimes[];

/* The runtime whose programs are named like this file, or NULL. `match` compares the names. */
const struct runtime *runtime_of_program(struct bytes path,
					 bool (*match)(struct bytes name, const char *program));

code_table_finder runtime_code_table_in;

/* The service that a thread or a native function belongs to, or NULL. */
const struct runtime_service *runtime_service_of_thread(const struct runtime *runtime,
							struct bytes name);
const struct runtime_service *runtime_service_of_function(const struct runtime *runtime,
							  struct bytes name);
bool runtime_is_telling_builtin(const struct runtime *runtime, struct bytes name);

struct runtime_frame {
	struct bytes function;
	struct bytes file;
	uint32_t line; /* 0 if unknown */
};

void runtime_frame_append(struct buffer *frames, struct runtime_frame frame);
/* False at the end. The frame borrows from `frames`. */
bool runtime_frame_take(struct bytes *frames, struct runtime_frame *frame);

struct runtime_stack {
	const struct runtime *runtime; /* NULL if the process has none that we can read */
	struct bytes frames;	       /* may be empty */
	bool is_complete;	       /* it reached the outermost frame */
	bool is_perishable;	       /* a later reading would have been worse */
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
