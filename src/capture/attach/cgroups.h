/* Which cgroup each sampled process is in. A zeroed set is empty. */
#pragma once

#include "model/event_queue.h"
#include "model/strings.h"
#include "perf/record.h"

struct attach_cgroups {
	struct strings names;
	struct map name_by_pid;
	struct map is_current; /* by pid: it was read since the process's last fork or exec */
	struct map name_by_track;
};

void attach_cgroups_deinit(struct attach_cgroups *cgroups);

/* To be called as soon as a record is drained, while its process is still there to ask. */
void attach_cgroups_follow(struct attach_cgroups *cgroups, const struct perf_record *record);
/* Queues an event for the process on `track`, unless its cgroup has been reported already. */
void attach_cgroups_emit(struct attach_cgroups *cgroups, pid_t pid, track_id track, int64_t time,
			 struct event_queue *out);
