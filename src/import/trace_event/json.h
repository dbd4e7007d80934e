/* The syntax of Trace Event JSON: turns a stream of it into events, with only the fields we use. */
#pragma once

#include "base/containers/buffer.h"
#include "base/io/input.h"

enum trace_field {
	FIELD_PHASE,
	FIELD_TIME,
	FIELD_NAME,
	FIELD_PID,
	FIELD_TID,
	FIELD_CATEGORY,
	FIELD_DURATION,
	FIELD_ID,
	FIELD_SCOPE,
	FIELD_INSTANT_SCOPE,
	FIELD_BINDING,
	FIELD_BIND_ID,
	FIELD_FLOW_IN,
	FIELD_FLOW_OUT,

	FIELD_LOCAL_ID, /* in `id2` */
	FIELD_GLOBAL_ID,

	ARG_NAME, /* in `args` */
	ARG_HOST,
	ARG_STATUS,
	ARG_PATH,
	ARG_FILE_NAME,
	ARG_MODULE,
	ARG_LOCATION,
	ARG_DETAIL,
	ARG_AVERAGE,
	ARG_UNFINISHED,
	ARG_EXIT_CODE,
	ARG_SIGNAL,
	ARG_DAMAGED,
	TRACE_FIELD_COUNT
};

struct trace_event {
	uint32_t given; /* a bit for each field */
	struct buffer texts[TRACE_FIELD_COUNT];
};

/* A string or a number, as text with no NUL in it. Its `data` is NULL if the event lacks it. */
static inline struct bytes trace_field(const struct trace_event *event, enum trace_field field)
{
	return event->given >> field & 1 ? buffer_bytes(&event->texts[field]) : (struct bytes){ 0 };
}

/* Times are within this of 0, so that the difference of two fits. It is in the year 2096. */
#define TRACE_TIME_LIMIT_NS INT64_C(4000000000000000000)

/* Reads microseconds exactly, which a double would not. False unless it is a number in range. */
bool trace_parse_time(struct bytes text, int64_t *ns);
/* Turns the likes of "7.0" and "7e0" into "7". Text that is no whole number stays as it is. */
void trace_respell_integer(struct buffer *text);

struct trace_sink {
	/* False if the event is malformed. */
	bool (*add)(struct trace_sink *sink, const struct trace_event *event);
};

struct trace_json_result {
	bool is_closed; /* the list of events has its end */
	int64_t origin_unix_ns;
	int64_t malformed_count;
	int64_t malformed_offset; /* where the first of them ends */
	int64_t broken_count;	  /* of stretches that are not JSON */
	int64_t broken_offset;
};

/* Whether the start of a file is JSON, or is meant to be a trace. */
bool trace_json_may_start(struct bytes start);
MUST_USE struct error *trace_json_read(struct input *input, struct trace_sink *sink,
				       struct trace_json_result *result);
