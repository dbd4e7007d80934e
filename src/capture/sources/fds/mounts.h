/* Tells the file systems on which stat() cannot hang, because they need no server to answer. */
#pragma once

#include "base/containers/map.h"

/* Zeroed at first. */
struct mounts {
	struct map is_local; /* by mount id */
	int64_t expires_ns;
};

void mounts_deinit(struct mounts *mounts);

/* Of a mount that `pid` can see. One that is not known to be local is not. */
bool mounts_is_local(struct mounts *mounts, pid_t pid, int64_t mount_id);
/* The same, by the text of /proc/PID/mountinfo. */
bool mountinfo_is_local(struct bytes text, int64_t mount_id);
