/* Finds the object of the call that a thread sleeps in, from the call's arguments. */
#pragma once

#include "capture/sources/fds/inspector.h"
#include "capture/sources/proc/syscalls.h"
#include "runtimes/memory.h"

/* The thread is the one that `memory` is of. Appends the object's name to an empty `name`. */
struct descriptor operand_read(struct fd_inspector *inspector, struct remote_memory *memory,
			       struct syscall_info info,
			       const uint64_t arguments[SYSCALL_ARGUMENTS], struct buffer *name,
			       struct candidates *candidates);
