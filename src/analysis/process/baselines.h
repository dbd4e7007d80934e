/*
 * The accounts of processes that were running before the recording began. Their readings count from
 * their births, so the first of each kind is subtracted from all. A zeroed set is empty.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "model/event.h"

struct baselines {
	KEYED_VECTOR(struct baseline) by_track;
};

void baselines_deinit(struct baselines *baselines);

/* Returns `event`, or else `copy` with a reading that counts from the start of the recording. */
const struct event *baselines_apply(struct baselines *baselines, const struct event *event,
				    struct event *copy);
