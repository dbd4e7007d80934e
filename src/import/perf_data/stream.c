#include "import/perf_data/stream.h"

#include "base/bytes.h"
#include "perf/record.h"

#define SKIP_SIZE 65536
#define UNPACK_SIZE 65536

struct perf_stream perf_stream_over(struct input *input)
{
	input_expect_repetition(input);
	return (struct perf_stream){ input, .end = UNKNOWN };
}

void perf_stream_deinit(struct perf_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	buffer_deinit(&stream->unpacked);
	input_destroy(stream->input);
}

void perf_stream_set_damage(struct perf_stream *stream, const char *damage, int64_t offset)
{
	if (stream->damage)
		return;
	stream->damage = damage;
	stream->damage_offset = offset;
}

struct error *perf_stream_peek(struct perf_stream *stream, size_t size, struct bytes *bytes)
{
	struct error *error = input_peek(stream->input, size, bytes);

	if (bytes->size < size)
		perf_stream_set_damage(stream, "cut short",
				       input_offset(stream->input) + (int64_t)bytes->size);
	else
		bytes->size = size;
	return error;
}

struct error *perf_stream_skip(struct perf_stream *stream, uint64_t size)
{
	struct error *error = NULL;

	for (struct bytes bytes; size && !error && !stream->damage; size -= bytes.size) {
		error = perf_stream_peek(stream, size < SKIP_SIZE ? size : SKIP_SIZE, &bytes);
		input_skip(stream->input, bytes.size);
	}
	return error;
}

struct error *perf_stream_skip_last(struct perf_stream *stream)
{
	uint64_t size = stream->unskipped;

	stream->unskipped = 0;
	return perf_stream_skip(stream, size);
}

/* Two kinds of record have a payload that their size leaves out. False if that is malformed. */
static bool add_payload(struct perf_stream *stream, uint32_t type, struct cursor body)
{
	size_t width = type == PERF_FILE_TRACING_DATA ? 4 : type == PERF_FILE_AUXTRACE ? 8 : 0;

	return !__builtin_add_overflow(stream->unskipped, cursor_le(&body, width),
				       &stream->unskipped) &&
	       !body.failed;
}

static struct error *next_in_file(struct perf_stream *stream, struct perf_file_record *record)
{
	struct error *error = perf_stream_skip_last(stream);
	int64_t offset = input_offset(stream->input);
	struct bytes bytes;

	*record = (struct perf_file_record){ .offset = offset };
	if (error || stream->damage || offset == stream->end)
		return error;
	if ((error = input_peek(stream->input, 1, &bytes)) ||
	    (!bytes.size && !is_known(stream->end) && !stream->is_unfinished) ||
	    (error = perf_stream_peek(stream, PERF_HEADER_SIZE, &bytes)))
		return error;
	struct cursor header = cursor_over(bytes);
	uint32_t type = (uint32_t)cursor_le(&header, 4);

	cursor_le(&header, 2);
	size_t size = cursor_le(&header, 2);

	if (size < PERF_HEADER_SIZE || offset + (int64_t)size > known_or(stream->end, INT64_MAX))
		perf_stream_set_damage(stream, "damaged", offset);
	if (stream->damage || (error = perf_stream_peek(stream, size, &bytes)) || stream->damage)
		return error;
	stream->unskipped = size;
	stream->total_unpacked.records++;
	record->body = cursor_over(text_after(bytes, PERF_HEADER_SIZE));
	record->whole = bytes;
	if (type && add_payload(stream, type, record->body))
		record->type = type;
	else
		perf_stream_set_damage(stream, "damaged", offset);
	return NULL;
}

/* False unless it has a whole record in hand. */
static bool take_unpacked(struct perf_stream *stream, struct perf_file_record *record)
{
	struct bytes rest = text_after(buffer_bytes(&stream->unpacked), stream->unpacked_used);
	struct cursor header = cursor_over(rest);
	size_t size = perf_record_size(rest);

	if (rest.size < PERF_HEADER_SIZE || rest.size < size)
		return false;
	*record = (struct perf_file_record){ (uint32_t)cursor_le(&header, 4),
					     input_offset(stream->input),
					     { rest.data, size } };
	if (size < PERF_HEADER_SIZE || !record->type) {
		perf_stream_set_damage(stream, "damaged", record->offset);
		return false;
	}
	record->body = cursor_over(text_after(record->whole, PERF_HEADER_SIZE));
	stream->unpacked_used += size;
	stream->total_unpacked.records++;
	return true;
}

static void unpack_more(struct perf_stream *stream)
{
	buffer_consume(&stream->unpacked, stream->unpacked_used);
	stream->unpacked_used = 0;
	ZSTD_outBuffer room = { buffer_reserve(&stream->unpacked, UNPACK_SIZE), UNPACK_SIZE, 0 };

	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!stream->zstd ||
	    ZSTD_isError(ZSTD_decompressStream(stream->zstd, &room, &stream->packed)))
		perf_stream_set_damage(stream, "damaged", input_offset(stream->input));
	stream->unpacked.size += room.pos;
	stream->may_unpack_more = room.pos == room.size || stream->packed.pos < stream->packed.size;
	stream->total_unpacked.bytes += (int64_t)room.pos;
}

/* The compressed records together are one stream, and a record may be split between them. */
struct error *perf_stream_next(struct perf_stream *stream, struct perf_file_record *record)
{
	while (!stream->damage) {
		struct error *error = compression_bomb_check_records(
			input_name(stream->input), input_stored_offset(stream->input),
			stream->total_unpacked);

		if (error)
			return error;
		if (stream->unpacked.size && take_unpacked(stream, record))
			return NULL;
		if (stream->may_unpack_more) {
			unpack_more(stream);
			continue;
		}
		error = next_in_file(stream, record);
		struct cursor *body = &record->body;

		if (error ||
		    (record->type != PERF_FILE_COMPRESSED && record->type != PERF_FILE_COMPRESSED2))
			return error;
		struct bytes packed = cursor_bytes(body, record->type == PERF_FILE_COMPRESSED
								 ? body->left
								 : cursor_le(body, 8));

		if (body->failed)
			perf_stream_set_damage(stream, "damaged", record->offset);
		stream->packed = (ZSTD_inBuffer){ packed.data, packed.size, 0 };
		stream->may_unpack_more = true;
	}
	record->type = 0;
	return NULL;
}
