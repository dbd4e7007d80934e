/* What naming frames needs from /proc: the mappings of a process, and the ids of its threads. */
#pragma once

#include <sys/types.h>

#include "base/core.h"

struct maps_line {
	uint64_t start, end, offset;
	uint64_t device; /* as in perf's records: the minor number is the upper half */
	uint64_t inode;
	bool is_executable;
	struct bytes path; /* empty for anonymous memory */
};

/* Takes a line from the text of /proc/PID/maps, passing over any that is malformed. */
bool proc_maps_take(struct bytes *maps, struct maps_line *line);

/* A thread's id in its own pid namespace, or 0 if it has gone. */
pid_t proc_ns_tid(pid_t pid, pid_t tid);
