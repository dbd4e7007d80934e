/*
 * Reads what exec left on a tracee's stack. Each file of a new process in /proc costs the kernel
 * an inode to make and to free, which is several times as much as this.
 */
#pragma once

#include "base/containers/buffer.h"

/*
 * Appends the argv and the variables, as lists, and says whether the kernel set AT_SECURE, as it
 * does for a setuid program. False, with nothing appended, for an old kernel, a 32-bit program, a
 * long list or no environment.
 */
bool exec_stack_read(pid_t pid, struct buffer *argv, struct buffer *variables, bool *is_secure);
