/* The records of one file that perf wrote, in the order that they are stored. */
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "base/io/compression_bomb.h"
#include "base/io/input.h"

/* The records that perf adds to the kernel's. */
enum {
	PERF_FILE_ATTR = 64,
	PERF_FILE_TRACING_DATA = 66,
	PERF_FILE_BUILD_ID = 67,
	PERF_FILE_ROUND = 68,
	PERF_FILE_AUXTRACE = 71,
	PERF_FILE_THREAD_MAP = 73,
	PERF_FILE_STAT_CONFIG = 75,
	PERF_FILE_STAT = 76,
	PERF_FILE_STAT_ROUND = 77,
	PERF_FILE_EVENT_UPDATE = 78,
	PERF_FILE_FEATURE = 80,
	PERF_FILE_COMPRESSED = 81,
	PERF_FILE_COMPRESSED2 = 83,
};

struct perf_file_record {
	uint32_t type; /* 0 after the last */
	int64_t offset;
	struct bytes whole; /* valid until the next is read, as is `body` */
	struct cursor body;
};

struct perf_stream {
	struct input *input;
	int64_t end; /* UNKNOWN if the records go on to the end of the input */
	bool is_unfinished;
	uint64_t unskipped; /* bytes of the last record, and of what trails it */
	const char *damage; /* NULL, or what ended the reading early: "cut short" */
	int64_t damage_offset;

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool may_unpack_more;
	struct buffer unpacked;
	size_t unpacked_used;
	struct unpacked total_unpacked;
};

/* Takes over `input`. */
struct perf_stream perf_stream_over(struct input *input);
void perf_stream_deinit(struct perf_stream *stream);

/* Compressed records are unpacked. Each has the offset of the one that it ends in. */
MUST_USE struct error *perf_stream_next(struct perf_stream *stream,
					struct perf_file_record *record);
/* Ends the reading. Only the first damage is kept. */
void perf_stream_set_damage(struct perf_stream *stream, const char *damage, int64_t offset);

/* For what is not a record. Each notes that the file is cut short, if it lacks `size` bytes. */
MUST_USE struct error *perf_stream_peek(struct perf_stream *stream, size_t size,
					struct bytes *bytes);
MUST_USE struct error *perf_stream_skip(struct perf_stream *stream, uint64_t size);
/* Moves to where the next record starts. */
MUST_USE struct error *perf_stream_skip_last(struct perf_stream *stream);
