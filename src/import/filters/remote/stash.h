/* Records that are put aside in a scratch log, to be read again from any place. */
#pragma once

#include "base/io/scratch_log.h"
#include "model/event.h"

/* `previous_time` is that of the record before it in its run, or 0. */
void stash_add(struct scratch_log *stash, const struct event *event, int64_t previous_time);

/* Reads one run of records, a little at a time. Set the first three, and zero the rest. */
struct stash_reader {
	const struct scratch_log *stash;
	int64_t offset;
	int64_t end;
	struct buffer loaded;
	size_t taken;
	struct event event; /* the last that was read; its text is valid until the next */
};

void stash_reader_deinit(struct stash_reader *reader);
/* False at the end. */
bool stash_reader_next(struct stash_reader *reader);
