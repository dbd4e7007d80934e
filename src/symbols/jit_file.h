/*
 * Finds a process's /tmp/perf-PID.map, and decides whether to trust it. The map may be written as
 * the process exits, so what leads to it is kept from while the process was alive.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Zeroed, it stands for a process that was never seen alive, and is taken to share our /tmp. */
struct jit_file {
	char *path;    /* NULL until it has been located */
	int folder_fd; /* then, of a /tmp in another mount namespace; or -1 */
	uid_t owner;   /* of the process */
};

void jit_file_deinit(struct jit_file *file);

/* It changes nothing if the process has ended. */
void jit_file_locate(struct jit_file *file, pid_t pid);
/*
 * Returns -1 unless the file belongs to root, to us or to the process, and was written after its
 * start. `start_unix_ns` may be 0.
 */
int jit_file_open(const struct jit_file *file, pid_t pid, int64_t start_unix_ns);
