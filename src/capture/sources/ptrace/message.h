/* What the tracer tells the recorder. Both are the same program, so this needs no version. */
#pragma once

#include "model/event.h"
#include "probe/wire.h"

#define TRACER_NAME "lp-tracer"

enum tracer_message_kind {
	TRACER_FORK,
	TRACER_SECRETS,	   /* before an exec; text: variables with secret names */
	TRACER_EXEC,	   /* text: the directory, then argv */
	TRACER_CHECKPOINT, /* it began or ceased to have something to wait for */
	TRACER_STOP,	   /* by job control */
	TRACER_EXIT,
	TRACER_DONE, /* the tracer's own end, with its own CPU */
};

struct tracer_exit {
	int64_t status;
	struct usage own;
	struct usage children;
	int64_t runqueue_ns;
	int64_t peak_rss_bytes;
	struct wire_pipes pipes;
	pid_t new_parent; /* 0 unless it outlived the process that made it */
};

/* Followed by its text. */
struct tracer_message {
	int64_t time_ns;
	enum tracer_message_kind kind;
	pid_t pid;
	union {
		struct {
			pid_t parent;
			pid_t creator; /* the thread */
		} birth;
		struct {
			struct wire_pipes pipes;
			int64_t lost_privilege; /* it is setuid or setgid, to no effect */
			int64_t cpu_ns;
		} exec;
		int64_t cpu_ns;
		struct tracer_exit end;
	};
};
