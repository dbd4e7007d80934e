/* Stores what `run --remote` brought back from other hosts, as far as it may be stored. */
#pragma once

#include "capture/tracker/tracker.h"

/* One ssh call. */
struct remote_call {
	const struct tracked *caller;
	span_number span; /* NO_SPAN if it is unknown */
	struct bytes host;
	int64_t end_ns;
	int64_t length_ns;
};

/* `fd` is a file in memory that holds the helper's recording, or is negative. */
void remote_store(struct tracker *tracker, const struct remote_call *call, int fd);
/* For a command that was not recorded. */
void remote_store_gap(struct tracker *tracker, const struct remote_call *call, struct bytes reason);
