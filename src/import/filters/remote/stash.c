#include "import/filters/remote/stash.h"

#include "base/units.h"
#include "store/format.h"

/* There is a reader for each command that is under way. */
#define READ_SIZE (16 * KIB)

void stash_add(struct scratch_log *stash, const struct event *event, int64_t previous_time)
{
	scratch_log_make_room(stash, event->text.size);
	record_encode(&stash->newest, event, previous_time);
}

void stash_reader_deinit(struct stash_reader *reader)
{
	buffer_deinit(&reader->loaded);
}

/* Doubles what is loaded, so that a long record takes few tries. */
static void load_more(struct stash_reader *reader)
{
	buffer_consume(&reader->loaded, reader->taken);
	reader->taken = 0;
	int64_t size =
		min64(reader->end - reader->offset, max64(READ_SIZE, (int64_t)reader->loaded.size));

	scratch_log_read(reader->stash, reader->offset, size,
			 buffer_reserve(&reader->loaded, (size_t)size));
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
