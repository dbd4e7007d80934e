/*
 * The container of perf.data, in file or pipe mode: its events, their ids and names, and its
 * records. It is read once from start to end. A file ends with its features, such as the names of
 * events; unless it is a plain file, they are known only after its last record.
 */
#pragma once

#include "counters/events/names.h"
#include "import/perf_data/stream.h"
#include "model/strings.h"
#include "perf/record.h"

/* Features are the optional sections. */
enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_ARCH = 6,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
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

struct perf_file {
	struct perf_stream stream;
	VECTOR(struct perf_stream) parts; /* the other files of its folder, if it has one */
	int64_t missing_parts;
	VECTOR(struct perf_file_event) events;
	struct map event_by_id;
	char *machine;	      /* as uname gives it, or NULL */
	struct strings paths; /* of the binaries whose build ids it has */
	VECTOR(struct build_id) build_ids;
	uint64_t features;	   /* a bit for each of the first 64 */
	struct buffer early_names; /* a pipe may name its events before it describes them */
};

bool perf_file_recognises(struct bytes start);

/* Reads the header, and the events. Takes over `input`; deinit is needed even on failure. */
MUST_USE struct error *perf_file_init(struct perf_file *file, struct input *input);
void perf_file_deinit(struct perf_file *file);

/* The next record of `stream`. After the last come the features. */
MUST_USE struct error *perf_file_next(struct perf_file *file, struct perf_file_record *record);

/* A copy of a field that is padded with NULs, or NULL if it is empty. */
char *perf_file_string(struct bytes field);
/* The caller frees it. */
char *perf_file_event_name(const struct perf_file_event *event);
