/*
 * Keeps a remote command's recording within its limit. Each kind of detail has a share, and stops
 * for good when that is spent, so nothing that is kept refers to something that was dropped.
 */
#pragma once

#include "base/containers/map.h"
#include "store/writer.h"

enum detail {
	DETAIL_PROCESSES,
	DETAIL_STACKS,
	DETAIL_WAITS,
	DETAIL_READINGS,
	DETAIL_ENDS,   /* of what was kept */
	DETAIL_UNUSED, /* by the machine that joins the recording to its own */
	DETAIL_COUNT
};

/* Zeroed at first, but for the writer whose filter it is. */
struct budget {
	struct writer *writer;
	int64_t spent_bytes[DETAIL_COUNT];
	int64_t counted_bytes; /* of the writer's size */
	enum detail last_kept;
	track_id last_track;
	struct map is_waiting; /* by track */
	int64_t dropped;       /* events, or the ends of their texts */
	bool is_ending;
};

void budget_deinit(struct budget *budget);

event_filter budget_admit;
