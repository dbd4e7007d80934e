/*
 * Puts records from several nearly ordered inputs into one time order. Records are opaque, with a
 * tag to tell their types apart. Equal times keep the order of arrival. A zeroed queue is empty.
 */
#pragma once

#include "base/containers/buffer.h"
#include "base/containers/vector.h"

struct reorder_entry {
	int64_t time;
	size_t offset;
	uint32_t size;
	uint32_t tag;
};

struct reorder {
	VECTOR(struct reorder_entry) entries;
	size_t sorted_count; /* of the first entries */
	struct buffer records;
	int64_t flushed_until;
};

void reorder_deinit(struct reorder *reorder);

/*
 * Queues a copy of `head` followed by `tail`, aligned for any struct of integers. A record that
 * comes after its time was flushed is treated as happening at the end of that flush.
 */
void reorder_push(struct reorder *reorder, int64_t time, uint32_t tag, struct bytes head,
		  struct bytes tail);

typedef void reorder_handler(void *context, int64_t time, uint32_t tag, struct bytes record);

/* Hands over, in order, every record up to and including `until`. The handler must not push. */
void reorder_flush(struct reorder *reorder, int64_t until, reorder_handler *handler, void *context);
