/*
 * The layout of a recording, shared by its writer and reader.
 * docs/internals/recording-format.md specifies it.
 */
#pragma once

#include "base/containers/buffer.h"
#include "base/cursor.h"
#include "base/units.h"
#include "model/event.h"

#define FORMAT_VERSION 1

/* Both headers are skippable zstd frames: a magic number, a size, and then our own bytes. */
#define FILE_MAGIC "\x5c\x2a\x4d\x18\x0c\0\0\0LONGPOLE"
#define FILE_MAGIC_SIZE (sizeof(FILE_MAGIC) - 1)
#define FILE_HEADER_SIZE (FILE_MAGIC_SIZE + 4)

#define CHUNK_MAGIC "\x5d\x2a\x4d\x18\x20\0\0\0"
#define CHUNK_MAGIC_SIZE (sizeof(CHUNK_MAGIC) - 1)
#define CHUNK_HEADER_SIZE (CHUNK_MAGIC_SIZE + 32)
/* Packed or not. It leaves room for the largest argv that Linux allows, which is 6 MiB. */
#define CHUNK_SIZE_LIMIT (32 * MIB)

/* 36 years: sums and differences of a few such times cannot overflow. */
#define TIME_LIMIT (INT64_C(1) << 60)

struct chunk_header {
	uint32_t sequence;
	uint32_t packed_size;
	uint32_t plain_size;
	int64_t first_time;
	int64_t last_time;
};

void chunk_header_encode(struct buffer *out, const struct chunk_header *header);
/* False unless `bytes` start with a whole, intact header whose sizes are within the limit. */
bool chunk_header_decode(struct bytes bytes, struct chunk_header *header);

/* `previous_time` is that of the record before, or the chunk's first time. */
void record_encode(struct buffer *out, const struct event *event, int64_t previous_time);
/* False if the record is malformed. Its kind may be one that this version does not know. */
bool record_decode(struct cursor *chunk, int64_t previous_time, struct event *event);
