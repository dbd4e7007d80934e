/* Parses file locks, as /proc/locks and /proc/PID/fdinfo list them. See proc_locks(5). */
#pragma once

#include "base/core.h"

struct file_lock {
	bool is_flock; /* or else it is fcntl's, of either kind; the two never conflict */
	bool is_exclusive;
	bool is_wanted; /* and not held */
	/* That took it, and may have ended since. UNKNOWN for the lock of an open file description.
	 */
	int64_t pid;
	int64_t device;
	int64_t inode;
};

/* Takes the next, and passes over leases and all other lines. */
bool file_lock_take(struct bytes *text, struct file_lock *lock);
