/*
 * Records that are put aside, to be read again from any place. It keeps a megabyte in memory and
 * the rest in a scratch file, or in memory if that fails.
 */
#pragma once

#include "base/containers/buffer.h"
#include "model/event.h"

struct stash {
	struct buffer newest;
	int fd;
	int64_t bytes_on_disk;
	bool disk_failed;
};
#define STASH_EMPTY ((struct stash){ .fd = -1 })

void stash_deinit(struct stash *stash);

/* `previous_time` is that of the record before it in its run, or 0. */
void stash_add(struct stash *stash, const struct event *event, int64_t previous_time);

static inline int64_t stash_size(const struct stash *stash)
{
	return stash->bytes_on_disk + (int64_t)stash->newest.size;
}

/* Reads one run of records, a little at a time. Set the first three, and zero the rest. */
struct stash_reader {
	const struct stash *stash;
	int64_t offset;
	int64_t end;
	struct buffer loaded;
	size_t taken;
	struct event event; /* the last that was read; its text is valid until the next */
};

void stash_reader_deinit(struct stash_reader *reader);
/* False at the end. */
bool stash_reader_next(struct stash_reader *reader);
