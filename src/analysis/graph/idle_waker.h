/*
 * A waker is not always a cause. A thread that mostly sleeps may hold a lock for a moment, or nudge
 * its siblings on as Go's sysmon does; and behind it there is nothing but more sleep.
 */
#pragma once

#include "analysis/graph/snapshot.h"

/* The last wait that the walk left by its waker. */
struct detour {
	thread_id waiter; /* NO_ID if the last edge was of another kind */
	enum wait_reason reason;
	int64_t wait_ns;
};

/* If the detour has led to such a sleep in `thread`: the busy thread to go on with. Else NO_ID. */
thread_id detour_way_out(const struct detour *detour, struct snapshot *snapshot, thread_id thread);
