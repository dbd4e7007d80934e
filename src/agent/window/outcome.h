/* What a window's process sends to the agent, as a run of items on a pipe. */
#pragma once

#include "base/containers/buffer.h"
#include "base/cursor.h"
#include "model/event.h"

enum outcome_kind {
	OUTCOME_BEGUN,	 /* its targets are being watched */
	OUTCOME_MISSED,	 /* it was not ready until its time had passed */
	OUTCOME_SAVED,	 /* its file is whole, and on disk */
	OUTCOME_FAILURE, /* text: message and remedy, as a list */
	OUTCOME_EVENT,	 /* text: a count or a gap, as a record */
	OUTCOME_SAMPLED, /* amount: for how many nanoseconds */
	OUTCOME_SAMPLES,
	OUTCOME_CGROUP_CPU, /* text: the cgroup */
	OUTCOME_REQUEST,    /* text: a body to push */
	OUTCOME_PEAK_RSS,
	OUTCOME_DONE, /* amount: the CPU that it all took */
};

struct outcome_item {
	enum outcome_kind kind;
	int64_t amount;
	struct bytes text;
};

/* A failure is ignored: if the agent is gone, so is the sender in a moment. */
void outcome_send(int fd, struct outcome_item item);
void outcome_send_event(int fd, const struct event *event);

/* False at the end, and for an item that is cut short. */
bool outcome_take(struct cursor *items, struct outcome_item *item);
