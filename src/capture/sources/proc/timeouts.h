/* Reads the timeout of the call that a thread sleeps in. */
#pragma once

#include "capture/sources/proc/syscalls.h"
#include "runtimes/memory.h"

struct timeout {
	int64_t length_ns; /* UNKNOWN if there is none, or it cannot be read */
	bool is_deadline;  /* the length counts from now, and not from the start of the call */
};

struct timeout timeout_read(struct remote_memory *memory, struct syscall_info info,
			    const uint64_t arguments[SYSCALL_ARGUMENTS]);
