/*
 * The container of perf.data, in file or pipe mode: its events, their ids and names, and its
 * records. It is read once from start to end. A file ends with its features, such as the names of
 * events; unless it is a plain file, they are known only after its last record.
 */
#pragma once

#include <zstd.h>

#include "base/bomb.h"
#include "base/cursor.h"
#include "base/input.h"
#include "base/map.h"
#include "base/vector.h"
#include "counters/names.h"
#include "model/strings.h"
#include "perf/record.h"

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

struct perf_file_event {
	struct event_code code;
	char *name; /* NULL unless the file says, as is `unit` */
	char *unit;
	double scale; /* from a count to `unit` */
	struct perf_layout layout;
	bool has_frequency; /* so its fixed period is in Hz */
	bool has_trailers;  /* sample_id_all */
	bool is_user_only;
};

struct perf_file_record {
	uint32_t type; /* 0 after the last */
	int64_t offset;
	struct bytes whole; /* valid until the next is read, as is `body` */
	struct cursor body;
};

struct perf_file {
	struct input *input;
	VECTOR(struct perf_file_event) events;
	struct map event_by_id;
	char *machine;	      /* as uname gives it, or NULL */
	struct strings paths; /* of the binaries whose build ids it has */
	VECTOR(struct build_id) build_ids;
	const char *damage; /* NULL, or what ended the reading early: "cut short" */
	int64_t damage_offset;

	int64_t data_end; /* UNKNOWN if the records go on to the end of the input */
	bool is_unfinished;
	uint64_t features;	   /* a bit for each of the first 64 */
	uint64_t unskipped;	   /* bytes of the last record, and of what trails it */
	struct buffer early_names; /* a pipe may name its events before it describes them */

	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool may_unpack_more;
	struct buffer unpacked;
	size_t unpacked_used;
	struct unpacked total_unpacked;
};

bool perf_file_recognises(struct bytes start);

/* Reads the header, and the events. Takes over `input`; deinit is needed even on failure. */
MUST_USE struct error *perf_file_init(struct perf_file *file, struct input *input);
void perf_file_deinit(struct perf_file *file);

/* Compressed records are unpacked. Each has the offset of the one that it ends in. */
MUST_USE struct error *perf_file_next(struct perf_file *file, struct perf_file_record *record);
/* Ends the reading. Only the first damage is kept. */
void perf_file_set_damage(struct perf_file *file, const char *damage, int64_t offset);

/* A copy of a field that is padded with NULs, or NULL if it is empty. */
char *perf_file_string(struct bytes field);
/* The caller frees it. */
char *perf_file_event_name(const struct perf_file_event *event);
