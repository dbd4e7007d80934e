#include "store/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/io/compression_bomb.h"
#include "base/text.h"
#include "model/gap.h"
#include "store/format.h"

#define BATCH_SIZE 256

struct reader {
	struct source source;
	struct input *input;
	ZSTD_DCtx *zstd;
	bool ended;

	uint32_t next_sequence;
	int64_t chunk_offset;
	struct buffer plain;
	struct cursor records;
	int64_t time;
	struct unpacked unpacked;
	int64_t remote_records;

	struct buffer gap; /* the text of a gap to report, if any */
	struct event events[BATCH_SIZE];
};

bool reader_recognises(struct bytes start)
{
	size_t size = start.size < FILE_MAGIC_SIZE ? start.size : FILE_MAGIC_SIZE;

	return size && !memcmp(start.data, FILE_MAGIC, size);
}

static void note_damage(struct reader *reader, const char *what, int64_t offset)
{
	if (reader->gap.size)
		return;
	buffer_printf(&reader->gap, "%s%c", gap_kinds[GAP_DAMAGED].name, '\0');
	buffer_printf(&reader->gap,
		      "the recording is %s at byte %" PRId64 "; what is whole is shown", what,
		      offset);
}

static bool unpack(struct reader *reader, const struct chunk_header *header, struct bytes frames)
{
	char *plain = buffer_reserve(&reader->plain, header->plain_size);
	size_t size = ZSTD_decompressDCtx(reader->zstd, plain, header->plain_size,
					  frames.data + CHUNK_HEADER_SIZE, header->packed_size);

	reader->unpacked.bytes += header->plain_size;
	if (size != header->plain_size || header->first_time < reader->time)
		return false;
	reader->records = cursor_over((struct bytes){ plain, size });
	reader->time = header->first_time;
	return true;
}

/* How far it is to the next place where a chunk could start. */
static size_t distance_to_next_magic(struct bytes unread)
{
	const char *magic = memmem(unread.data + 1, unread.size - 1, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);

	return magic ? (size_t)(magic - unread.data) : unread.size - CHUNK_MAGIC_SIZE;
}

/* Loads the next chunk, or skips some damage, or finds the end. */
static struct error *advance(struct reader *reader)
{
	struct chunk_header header;
	struct bytes unread;
	int64_t offset = input_offset(reader->input);
	struct error *error = input_peek(reader->input, CHUNK_HEADER_SIZE, &unread);
	bool has_header = !error && chunk_header_decode(unread, &header);
	size_t size = CHUNK_HEADER_SIZE + (has_header ? header.packed_size : 0);

	if (has_header)
		error = input_peek(reader->input, size, &unread);
	if (error)
		return error;
	if (unread.size < size) {
		if (unread.size)
			note_damage(reader, "cut short", offset + (int64_t)unread.size);
		reader->ended = true;
	} else if (has_header && header.sequence >= reader->next_sequence &&
		   unpack(reader, &header, unread)) {
		if (header.sequence > reader->next_sequence)
			note_damage(reader, "missing a chunk", offset);
		reader->next_sequence = header.sequence + 1;
		reader->chunk_offset = offset;
		input_skip(reader->input, size);
	} else {
		note_damage(reader, "damaged", offset);
		input_skip(reader->input, distance_to_next_magic(unread));
	}
	return NULL;
}

/* One that is a compression bomb loses its records. A host must not spoil the whole recording. */
static void limit_remote_command(struct reader *reader, struct event *command)
{
	const struct input *input = reader->input;
	struct bytes rest = command->text, host = text_take_until(&rest, '\0');
	struct unpacked unpacked = { .records = reader->remote_records };
	struct event event;

	for (struct cursor records = cursor_over(rest); record_decode(&records, 0, &event);)
		unpacked.records++;
	struct error *error = compression_bomb_check_recording(
		input_name(input), input_stored_offset(input), input_offset(input), unpacked);

	if (error)
		command->text = host;
	else
		reader->remote_records = unpacked.records;
	error_destroy(error);
}

static size_t decode_batch(struct reader *reader)
{
	size_t count = 0;

	while (count < BATCH_SIZE && reader->records.left) {
		struct event *event = &reader->events[count];

		if (!record_decode(&reader->records, reader->time, event)) {
			note_damage(reader, "malformed", reader->chunk_offset);
			reader->records.left = 0;
			break;
		}
		reader->time = event->time;
		reader->unpacked.records++;
		if (event->kind == EVENT_REMOTE_COMMAND)
			limit_remote_command(reader, event);
		count += event->kind >= EVENT_JOB_START && event->kind < EVENT_KIND_END;
	}
	return count;
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);
	const struct input *input = reader->input;

	*batch = (struct batch){ .events = reader->events };
	while (!batch->count) {
		struct error *error = compression_bomb_check_recording(
			input_name(input), input_stored_offset(input), input_offset(input),
			reader->unpacked);

		if (error)
			return error;
		if (!reader->records.left && !reader->ended) {
			if ((error = advance(reader)))
				return error;
		} else if (reader->gap.size) {
			reader->events[0] = event_of(EVENT_GAP, reader->time, TRACK_JOB);
			reader->events[0].gap.count = 1;
			reader->events[0].text = buffer_bytes(&reader->gap);
			reader->gap.size = 0;
			batch->count = 1;
		} else if (reader->records.left) {
			batch->count = decode_batch(reader);
		} else {
			break;
		}
	}
	return NULL;
}

static struct error *read_file_header(struct reader *reader)
{
	struct bytes start;
	struct error *error = input_peek(reader->input, FILE_HEADER_SIZE, &start);

	if (error)
		return error;
	if (start.size < FILE_HEADER_SIZE) /* the first read reports the cut */
		return NULL;
	struct cursor cursor = cursor_over(text_after(start, FILE_MAGIC_SIZE));
	uint64_t version = cursor_le(&cursor, 4);

	input_skip(reader->input, FILE_HEADER_SIZE);
	if (version <= FORMAT_VERSION)
		return NULL;
	error = error_create(ERROR_UNSUPPORTED,
			     "%s has recording format %" PRIu64
			     ", and this longpole reads up to %d",
			     input_name(reader->input), version, FORMAT_VERSION);
	return error_advise(error, "Open it with a newer longpole.");
}

static void destroy(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	input_destroy(reader->input);
	ZSTD_freeDCtx(reader->zstd);
	buffer_deinit(&reader->plain);
	buffer_deinit(&reader->gap);
	free(reader);
}

struct error *reader_create(struct input *input, struct source **result)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->source = (struct source){ "longpole", SOURCE_CLOCK_MONOTONIC, read_batch, destroy };
	reader->input = input;
	reader->zstd = ZSTD_createDCtx();
	struct error *error = reader->zstd ? read_file_header(reader)
					   : error_from_errno(ENOMEM, "cannot start zstd");

	if (error)
		destroy(&reader->source);
	else
		*result = &reader->source;
	return error;
}

struct extent reader_measure(int fd)
{
	char bytes[CHUNK_HEADER_SIZE];
	struct extent extent = { 0 };
	struct chunk_header header;
	struct stat status;

	if (fstat(fd, &status) || pread(fd, bytes, FILE_MAGIC_SIZE, 0) != FILE_MAGIC_SIZE ||
	    !reader_recognises((struct bytes){ bytes, FILE_MAGIC_SIZE }))
		return extent;
	for (int64_t at = FILE_HEADER_SIZE;
	     pread(fd, bytes, sizeof(bytes), at) == sizeof(bytes) &&
	     chunk_header_decode((struct bytes){ bytes, sizeof(bytes) }, &header);) {
		at += (int64_t)sizeof(bytes) + header.packed_size;
		if (at > status.st_size)
			break;
		extent = (struct extent){ at, header.last_time, at == status.st_size };
	}
	return extent;
}
