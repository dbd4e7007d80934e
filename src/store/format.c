#include "store/format.h"

#include <zlib.h>

static uint32_t header_checksum(const char *header)
{
	return (uint32_t)crc32(0, (const Bytef *)header, CHUNK_HEADER_SIZE - 4);
}

void chunk_header_encode(struct buffer *out, const struct chunk_header *header)
{
	size_t start = out->size;

	buffer_append(out, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
	buffer_append_le(out, header->sequence, 4);
	buffer_append_le(out, header->packed_size, 4);
	buffer_append_le(out, header->plain_size, 4);
	buffer_append_le(out, (uint64_t)header->first_time, 8);
	buffer_append_le(out, (uint64_t)header->last_time, 8);
	buffer_append_le(out, header_checksum(out->data + start), 4);
}

bool chunk_header_decode(struct bytes bytes, struct chunk_header *header)
{
	struct cursor cursor = cursor_over(bytes);
	struct bytes magic = cursor_bytes(&cursor, CHUNK_MAGIC_SIZE);

	header->sequence = (uint32_t)cursor_le(&cursor, 4);
	header->packed_size = (uint32_t)cursor_le(&cursor, 4);
	header->plain_size = (uint32_t)cursor_le(&cursor, 4);
	header->first_time = (int64_t)cursor_le(&cursor, 8);
	header->last_time = (int64_t)cursor_le(&cursor, 8);
	uint64_t checksum = cursor_le(&cursor, 4);

	return !cursor.failed && !memcmp(magic.data, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) &&
	       checksum == header_checksum(bytes.data) && header->packed_size <= CHUNK_SIZE_LIMIT &&
	       header->plain_size <= CHUNK_SIZE_LIMIT && header->first_time >= 0 &&
	       header->first_time <= header->last_time && header->last_time <= TIME_LIMIT;
}

void record_encode(struct buffer *out, const struct event *event, int64_t previous_time)
{
	int count = EVENT_MAX_VALUES;

	while (count && event->values[count - 1] == UNKNOWN)
		count--;
	buffer_append_varint(out, event->kind);
	buffer_append_varint(out, (uint64_t)(event->time - previous_time));
	buffer_append_varint(out, event->track);
	buffer_append_varint(out, (uint64_t)count);
	for (int i = 0; i < count; i++)
		buffer_append_signed(out, event->values[i]);
	buffer_append_varint(out, event->text.size);
	buffer_append(out, event->text.data, event->text.size);
}

bool record_decode(struct cursor *chunk, int64_t previous_time, struct event *event)
{
	uint64_t kind = cursor_varint(chunk);
	uint64_t delay = cursor_varint(chunk);
	uint64_t track = cursor_varint(chunk);
	uint64_t count = cursor_varint(chunk);

	if (delay > (uint64_t)(TIME_LIMIT - previous_time) || track >= UINT32_MAX)
		return false;
	*event = event_of(kind < EVENT_KIND_END ? (enum event_kind)kind : EVENT_KIND_END,
			  previous_time + (int64_t)delay, (track_id)track);
	for (uint64_t i = 0; i < count && !chunk->failed; i++) {
		int64_t value = cursor_signed(chunk);

		if (i < EVENT_MAX_VALUES)
			event->values[i] = max64(value, UNKNOWN);
	}
	event->text = cursor_bytes(chunk, cursor_varint(chunk));
	return !chunk->failed;
}
