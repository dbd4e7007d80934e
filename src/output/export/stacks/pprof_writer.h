/* The messages of pprof's profile.proto. Modules, functions and frames keep their ids, plus one. */
#pragma once

#include "output/export/format.h"

/* Field numbers, from proto/profile.proto in pprof's source. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_TEXT = 2,

	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

/* Samples that agree on all of these become one. */
struct sample_key {
	stack_id stack;
	uint32_t sampled;
	string_id command;
	string_id span;
	string_id cgroup;
	uint32_t window; /* NO_ID unless they are kept apart */
};

struct merged_sample {
	struct sample_key key;
	struct weight weight;
};

struct pprof_writer {
	const struct report *report;
	struct buffer out;
	struct strings strings;
	VECTOR(struct merged_sample) samples;
};

void pprof_writer_deinit(struct pprof_writer *writer);

/* Fills `samples` from the report. */
void pprof_merge_samples(struct pprof_writer *writer, bool by_window);

/* Each appends to `out`. The strings go last, since the others add to them. */
void pprof_put_string(struct pprof_writer *writer, int field, const char *string);
void pprof_put_interned(struct pprof_writer *writer, int field, string_id id);
void pprof_put_type(struct pprof_writer *writer, int field, const char *name, const char *unit);
void pprof_put_mapping(struct pprof_writer *writer, module_id id);
void pprof_put_location(struct pprof_writer *writer, frame_id id);
void pprof_put_function(struct pprof_writer *writer, function_id id);
/* Nothing, if it is unknown. */
void pprof_put_time(struct buffer *out, int field, int64_t ns);
void pprof_put_strings(struct pprof_writer *writer);

MUST_USE struct error *pprof_compress(struct bytes plain, struct buffer *packed);

/* For Pyroscope's Push API: a series for each cgroup and command. The report needs a sample. */
MUST_USE struct error *pyroscope_write_requests(struct request_sink sink,
						const struct report *report, warning_sink *warn);
