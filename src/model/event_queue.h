/* Events that wait to be handed on, with copies of their text. A zeroed queue is empty. */
#pragma once

#include "base/containers/buffer.h"
#include "base/containers/vector.h"
#include "model/gap.h"
#include "model/source.h"

struct event_queue {
	VECTOR(struct event) events;
	struct buffer texts;
};

void event_queue_deinit(struct event_queue *queue);

void event_queue_add(struct event_queue *queue, const struct event *event);
/* A count of 0 adds nothing. The second has a message of its own, in place of the kind's. */
void event_queue_add_gap(struct event_queue *queue, int64_t time, enum gap_kind kind,
			 int64_t count);
void event_queue_add_gap_as(struct event_queue *queue, int64_t time, enum gap_kind kind,
			    int64_t count, const char *format, ...) PRINTF_LIKE(5, 6);
/* Empties the queue. The batch is valid until the next event is added. */
struct batch event_queue_take(struct event_queue *queue);
