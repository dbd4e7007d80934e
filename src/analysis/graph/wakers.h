/* What let a waiting thread go on. The rules are in docs/reference/metrics.md. */
#pragma once

#include "analysis/graph/snapshot.h"

struct release {
	thread_id thread; /* NO_ID if the time is the thread's own */
	bool is_inferred;
	int64_t time_ns; /* within the waiter's activity and the releaser's life */
};

/* `thread` must be alive at the snapshot's time. */
struct release release_find(struct snapshot *snapshot, thread_id thread);
