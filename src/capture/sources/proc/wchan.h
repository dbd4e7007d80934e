/*
 * What can be told of a wait without the right to attach to its process, which Yama's ptrace_scope
 * 1 gives only to ancestors. The right to read a process is enough for wchan and for descriptors.
 */
#pragma once

#include "capture/sources/proc/blocked.h"

/* `wchan` is the kernel function that the thread sleeps in. The rest is as for blocked_inspect().
 */
void wchan_inspect(struct fd_inspector *inspector, pid_t pid, struct bytes wchan,
		   struct blocked *blocked, struct buffer *name);
