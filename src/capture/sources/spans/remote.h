/* Stores what `run --remote` brought back from other hosts, as far as it may be stored. */
#pragma once

#include "base/containers/vector.h"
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

/* The calls that have begun, and not ended. A worker that is killed cannot say so itself. */
struct open_calls {
	VECTOR(struct open_call {
		span_number span;
		char *host;
	}) list;
};

void open_calls_add(struct open_calls *calls, const struct remote_call *call);
void open_calls_remove(struct open_calls *calls, const struct remote_call *call);
/* For when the job has ended. */
void open_calls_store_gaps(const struct open_calls *calls, struct tracker *tracker);
void open_calls_deinit(struct open_calls *calls);
