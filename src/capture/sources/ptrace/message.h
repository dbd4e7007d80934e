/* What the tracer tells the recorder. Both are the same program, so this needs no version. */
#pragma once

#include <sys/types.h>

#include "model/event.h"

#define TRACER_NAME "lp-tracer"

enum trace_kind {
	TRACE_BIRTH,
	TRACE_SECRETS,	  /* before an exec; text: variables with secret names */
	TRACE_EXEC,	  /* text: the directory, then argv */
	TRACE_CHECKPOINT, /* it began or ceased to have something to wait for */
	TRACE_STOP,	  /* by job control */
	TRACE_END,
	TRACE_FAREWELL, /* the tracer's own end, with its own CPU */
};

/* The inodes of standard input and output, where they are pipes. */
struct trace_pipes {
	int64_t input;
	int64_t output;
};
#define TRACE_NO_PIPES ((struct trace_pipes){ UNKNOWN, UNKNOWN })

struct trace_ending {
	int64_t status;
	struct usage own;
	struct usage children;
	int64_t runqueue_ns;
	int64_t peak_rss_bytes;
	struct trace_pipes pipes;
	pid_t adopter; /* 0 unless it outlived the process that made it */
};

/* Followed by its text. */
struct trace_note {
	int64_t time_ns;
	enum trace_kind kind;
	pid_t pid;
	union {
		struct {
			pid_t parent;
			pid_t creator; /* the thread */
		} birth;
		struct {
			struct trace_pipes pipes;
			int64_t lost_privilege; /* it is setuid or setgid, to no effect */
			int64_t cpu_ns;
		} exec;
		int64_t cpu_ns;
		struct trace_ending end;
	};
};
