/* Recognises the pipe or FIFO through which make, or cargo, hands out job slots. */
#pragma once

#include "base/containers/map.h"
#include "model/call.h"

/* What the last --jobserver-auth of an environment's MAKEFLAGS says. */
struct jobserver {
	struct bytes fifo;
	int64_t fds[2]; /* of a pipe, or UNKNOWN */
};

struct jobserver jobserver_in(struct bytes environment);

/* Whether `pid` uses this object for job slots. `answers` is a cache, which is zeroed at first. */
bool job_slots_recognise(struct map *answers, pid_t pid, struct object_ref ref, struct bytes name);
