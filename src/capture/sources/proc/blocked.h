/* Finds out what a sleeping thread is waiting for, from the system call that it is in. */
#pragma once

#include "model/event.h"

struct blocked {
	enum wait_reason reason; /* WAIT_UNKNOWN if it is running, or we may not look */
	int64_t pipe_inode;
};

/* A call that reads or writes any descriptor is given as a wait on a pipe. */
enum wait_reason blocked_reason_of_call(long number, const uint64_t arguments[2]);

/* `state` is the letter from /proc/PID/stat, or 0 if that was not read for this thread. */
struct blocked blocked_inspect(pid_t pid, pid_t tid, char state);
