#include "import/filters/remote/stash.h"

#include <stdio.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "store/format.h"

#define MEMORY_LIMIT MIB
/* There is a reader for each command that is under way. */
#define READ_SIZE (16 * KIB)

void stash_deinit(struct stash *stash)
{
	buffer_deinit(&stash->newest);
	close_at(&stash->fd);
}

void stash_add(struct stash *stash, const struct event *event, int64_t previous_time)
{
	record_encode(&stash->newest, event, previous_time);
	if (stash->newest.size < MEMORY_LIMIT || stash->disk_failed)
		return;
	if (stash->fd < 0)
		stash->fd = file_open_scratch();
	stash->disk_failed = !file_write_all(stash->fd, buffer_bytes(&stash->newest));
	if (stash->disk_failed)
		return;
	stash->bytes_on_disk += (int64_t)stash->newest.size;
	stash->newest.size = 0;
}

void stash_reader_deinit(struct stash_reader *reader)
{
	buffer_deinit(&reader->loaded);
}

/* Doubles what is loaded, so that a long record takes few tries. */
static void load_more(struct stash_reader *reader)
{
	const struct stash *stash = reader->stash;
	bool is_on_disk = reader->offset < stash->bytes_on_disk;

	buffer_consume(&reader->loaded, reader->taken);
	reader->taken = 0;
	int64_t end = min64(reader->end, is_on_disk ? stash->bytes_on_disk : INT64_MAX);
	int64_t size = min64(end - reader->offset, max64(READ_SIZE, (int64_t)reader->loaded.size));
	char *room = buffer_reserve(&reader->loaded, (size_t)size);

	if (!is_on_disk) {
		memcpy(room, stash->newest.data + (reader->offset - stash->bytes_on_disk),
		       (size_t)size);
	} else if (pread(stash->fd, room, (size_t)size, reader->offset) != size) {
		/* This file is our memory: losing it is as final as a failed allocation. */
		perror("longpole: cannot read back a scratch file");
		abort();
	}
	reader->loaded.size += (size_t)size;
	reader->offset += size;
}

bool stash_reader_next(struct stash_reader *reader)
{
	for (struct event event;; load_more(reader)) {
		struct cursor cursor = cursor_over(buffer_bytes(&reader->loaded));

		cursor_bytes(&cursor, reader->taken);
		if (record_decode(&cursor, reader->event.time, &event)) {
			reader->taken = reader->loaded.size - cursor.left;
			reader->event = event;
			return true;
		}
		if (reader->offset == reader->end)
			return false;
	}
}
