/*
 * Switch records show every wait, but in a program without the probe a scan names only the one that
 * it falls in. If two scans in a row find a thread in the same call on the same object, the waits
 * between them are taken to be such calls too.
 */
#pragma once

#include "analysis/process/timeline.h"
#include "base/containers/keyed_vector.h"

/* Those since the wait that a scan last found. */
struct unnamed_waits {
	int64_t call; /* these two are as in that scan's event */
	int64_t object;
	int64_t count;
	int64_t total_ns;
	int64_t first_ns;
	int64_t blocked_ns; /* when the present one began, or UNKNOWN */
};

/* Zeroed at first. */
struct between_scans {
	KEYED_VECTOR(struct unnamed_waits) by_thread;
};

void between_scans_deinit(struct between_scans *between);

/* After timeline_add(). Gives the waits that this event names; their count is 0 if there are none.
 */
struct unnamed_waits between_scans_add(struct between_scans *between, const struct lane *lane,
				       const struct event *event);
