/* Finds out what a sleeping thread is waiting for, from the system call that it is in. */
#pragma once

#include "capture/sources/fds/inspector.h"
#include "capture/sources/proc/timeouts.h"

enum access {
	ACCESS_FULL,
	ACCESS_RESTRICTED, /* we may read the process, but not attach to it: see wchan.h */
	ACCESS_DENIED,	   /* we may not see its call, or that call's arguments */
	ACCESS_END
};

struct blocked {
	enum wait_reason reason; /* WAIT_UNKNOWN if it is running, or we may not look */
	enum call call;
	struct descriptor object;
	struct candidates candidates; /* for want of an object */
	struct timeout timeout;
	enum access access;
};

/*
 * `state` is the letter from /proc/PID/stat, or 0 if that was not read for this thread. Appends the
 * object's path or address to an empty `name`.
 */
struct blocked blocked_inspect(struct fd_inspector *inspector, pid_t pid, pid_t tid, int state,
			       struct buffer *name);
