#include "import/trace_event/json.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "base/encoding.h"
#include "base/units.h"

#define DEEPEST_NESTING 256
#define LONGEST_TOKEN_MIB 256
#define LONGEST_FIELD (16 * KIB)
#define CHUNK_SIZE (32 * KIB)
/* A list that starts with this many things that are no events is something else. */
#define MOST_LEADING_NON_EVENTS 100

/* What a key can name, besides the fields. */
enum {
	KEY_ARGS = TRACE_FIELD_COUNT,
	KEY_ID2,
	KEY_EVENTS,
	KEY_ORIGIN,
	KEY_OTHER
};

struct key {
	const char *name;
	size_t size;
	int meaning;
};

#define KEY(name, meaning)                      \
	{                                       \
		name, sizeof(name) - 1, meaning \
	}

static const struct key file_keys[] = {
	KEY("traceEvents", KEY_EVENTS),
	KEY("beginningOfTime", KEY_ORIGIN),
	{ 0 },
};

static const struct key event_keys[] = {
	KEY("ph", FIELD_PHASE),
	KEY("ts", FIELD_TIME),
	KEY("name", FIELD_NAME),
	KEY("pid", FIELD_PID),
	KEY("tid", FIELD_TID),
	KEY("cat", FIELD_CATEGORY),
	KEY("dur", FIELD_DURATION),
	KEY("args", KEY_ARGS),
	KEY("id", FIELD_ID),
	KEY("id2", KEY_ID2),
	KEY("scope", FIELD_SCOPE),
	KEY("s", FIELD_INSTANT_SCOPE),
	KEY("bp", FIELD_BINDING),
	KEY("bind_id", FIELD_BIND_ID),
	KEY("flow_in", FIELD_FLOW_IN),
	KEY("flow_out", FIELD_FLOW_OUT),
	{ 0 },
};

static const struct key id_keys[] = {
	KEY("local", FIELD_LOCAL_ID),
	KEY("global", FIELD_GLOBAL_ID),
	{ 0 },
};

static const struct key arg_keys[] = {
	KEY("name", ARG_NAME),
	KEY("host", ARG_HOST),
	KEY("status", ARG_STATUS),
	KEY("path", ARG_PATH),
	KEY("module", ARG_MODULE),
	KEY("location", ARG_LOCATION),
	KEY("detail", ARG_DETAIL),
	KEY("avg ms", ARG_AVERAGE),
	KEY("unfinished", ARG_UNFINISHED),
	KEY("exit_code", ARG_EXIT_CODE),
	KEY("signal", ARG_SIGNAL),
	KEY("damaged", ARG_DAMAGED),
	KEY("fileName", ARG_FILE_NAME),
	{ 0 },
};

struct parser {
	struct input *input;
	struct trace_sink *sink;
	struct trace_json_result *result;
	struct error *error;
	yajl_handle yajl;

	int depth;
	const struct key *keys[DEEPEST_NESTING + 1]; /* that matter at each depth, or NULL */
	int meaning;				     /* of the next value */
	int list_depth;		  /* of the list of events while it is open, or else -1 */
	const char *list_opening; /* JSON that leads into that list; NULL before it */
	char *broken_cause;	  /* of the first syntax error */
	bool has_phase;		  /* some event had one, so this is a trace */
	bool has_moved;		  /* a token has ended in this chunk */
	bool is_empty;		  /* the event has no key so far */
	struct trace_event event;
};

static bool is_space(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static int64_t current_offset(const struct parser *parser)
{
	return input_offset(parser->input) + (int64_t)yajl_get_bytes_consumed(parser->yajl);
}

/* Returns what makes yajl stop. */
static int refuse(struct parser *parser, int64_t offset, const char *cause)
{
	parser->error =
		error_create(ERROR_FORMAT, "%s is not a Trace Event file: at byte %" PRId64 ", %s",
			     input_name(parser->input), offset, cause);
	return false;
}

static int refuse_non_events(struct parser *parser)
{
	return refuse(
		parser, parser->result->malformed_offset,
		"its list holds something other than an event, which is an object with a \"ph\"");
}

static int note_malformed(struct parser *parser)
{
	if (!parser->result->malformed_count++)
		parser->result->malformed_offset = current_offset(parser);
	return parser->has_phase || parser->result->malformed_count < MOST_LEADING_NON_EVENTS ||
	       refuse_non_events(parser);
}

static int take_meaning(struct parser *parser)
{
	int meaning = parser->meaning;

	parser->meaning = KEY_OTHER;
	parser->has_moved = true;
	return meaning;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct parser *parser = context;

	parser->is_empty = false;
	for (const struct key *key = parser->keys[parser->depth]; key && key->name; key++) {
		if (key->size == size && (unsigned char)*key->name == *text &&
		    !memcmp(key->name, text, size)) {
			parser->meaning = key->meaning;
			break;
		}
	}
	return true;
}

static void set_field(struct trace_event *event, enum trace_field field, struct bytes value)
{
	struct buffer *text = &event->texts[field];
	size_t size = (size_t)min64((int64_t)value.size, LONGEST_FIELD);

	text->size = 0;
	char *copy = buffer_reserve(text, size + 1);

	for (size_t i = 0; i < size; i++)
		copy[i] = (char)(value.data[i] ?: ' ');
	text->size = size;
	event->given |= 1U << field;
}

/* A producer that has only floats writes 7 as 7.0. An id in quotes is hexadecimal, as "1e3" is. */
static bool may_be_integer(int meaning, bool is_quoted)
{
	const uint32_t integers = 1U << FIELD_PID | 1U << FIELD_TID | 1U << ARG_UNFINISHED |
				  1U << ARG_EXIT_CODE | 1U << ARG_SIGNAL;
	const uint32_t ids =
		1U << FIELD_ID | 1U << FIELD_LOCAL_ID | 1U << FIELD_GLOBAL_ID | 1U << FIELD_BIND_ID;

	return (is_quoted ? integers : integers | ids) >> meaning & 1;
}

static int take_value(struct parser *parser, struct bytes value, bool is_quoted)
{
	int meaning = take_meaning(parser);

	if (meaning < TRACE_FIELD_COUNT) {
		set_field(&parser->event, (enum trace_field)meaning, value);
		if (may_be_integer(meaning, is_quoted))
			trace_respell_integer(&parser->event.texts[meaning]);
	} else if (meaning == KEY_ORIGIN) {
		trace_parse_time(value, &parser->result->origin_unix_ns);
	}
	return parser->depth != parser->list_depth || note_malformed(parser);
}

static int on_number(void *context, const char *text, size_t size)
{
	return take_value(context, (struct bytes){ text, size }, false);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	return take_value(context, (struct bytes){ (const char *)text, size }, true);
}

static int on_boolean(void *context, int value)
{
	return on_number(context, value ? "1" : "0", 1);
}

static int on_null(void *context)
{
	take_meaning(context);
	return true;
}

static int descend(struct parser *parser, const struct key *keys)
{
	if (parser->depth == DEEPEST_NESTING) {
		parser->error = error_create(
			ERROR_UNSUPPORTED,
			"%s: at byte %" PRId64 ", JSON is nested past the limit of %d levels",
			input_name(parser->input), current_offset(parser), DEEPEST_NESTING);
		return false;
	}
	parser->keys[++parser->depth] = keys;
	return true;
}

static int on_object(void *context)
{
	struct parser *parser = context;
	int meaning = take_meaning(parser);

	if (parser->depth == parser->list_depth) {
		parser->event.given = 0;
		parser->is_empty = true;
		return descend(parser, event_keys);
	}
	if (!parser->depth)
		return descend(parser, file_keys);
	return descend(parser, meaning == KEY_ARGS  ? arg_keys
			       : meaning == KEY_ID2 ? id_keys
						    : NULL);
}

static int on_object_end(void *context)
{
	struct parser *parser = context;

	if (--parser->depth != parser->list_depth || parser->is_empty)
		return true;
	parser->has_phase |= parser->event.given >> FIELD_PHASE & 1;
	return parser->sink->add(parser->sink, &parser->event) || note_malformed(parser);
}

static int on_array(void *context)
{
	struct parser *parser = context;

	if (take_meaning(parser) == KEY_EVENTS || !parser->depth) {
		parser->list_depth = parser->depth + 1;
		parser->list_opening = parser->depth ? "{\"traceEvents\":[" : "[";
		parser->result->is_closed = false;
	} else if (parser->depth == parser->list_depth && !note_malformed(parser)) {
		return false;
	}
	return descend(parser, NULL);
}

static int on_array_end(void *context)
{
	struct parser *parser = context;

	if (parser->depth-- == parser->list_depth) {
		parser->list_depth = -1;
		parser->result->is_closed = true;
	}
	return true;
}

static yajl_status feed(yajl_handle yajl, struct bytes text)
{
	return yajl_parse(yajl, (const unsigned char *)text.data, text.size);
}

/* Starts afresh, as if `opening` had just been read. */
static void restart(struct parser *parser, const char *opening)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_object_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_array_end,
	};

	if (parser->yajl)
		yajl_free(parser->yajl);
	parser->yajl = yajl_alloc(&callbacks, NULL, parser);
	/* Thread names are cut in mid-character, and every output copes with that. */
	yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
	parser->depth = 0;
	parser->list_depth = -1;
	parser->meaning = KEY_OTHER;
	feed(parser->yajl, bytes_of(opening));
}

/* To a brace after a comma, which is most likely an event's. False if there is none. */
static bool skip_to_next_event(struct parser *parser)
{
	struct bytes text;
	char before = 0;

	while (!(parser->error = input_peek(parser->input, 1, &text)) && text.size) {
		for (size_t i = 0; i < text.size; i++) {
			if (before == ',' && text.data[i] == '{') {
				input_skip(parser->input, i);
				return true;
			}
			if (!is_space(text.data[i]))
				before = text.data[i];
		}
		input_skip(parser->input, text.size);
	}
	return false;
}

static void note_broken(struct parser *parser)
{
	if (parser->result->broken_count++)
		return;
	unsigned char *message = yajl_get_error(parser->yajl, 0, NULL, 0);

	parser->result->broken_offset = current_offset(parser);
	parser->broken_cause = xasprintf("%.*s", (int)strcspn((char *)message, "\n"), message);
	yajl_free_error(parser->yajl, message);
}

/* yajl has stopped within `chunk`. False if that is the end of what can be read. */
static bool recover(struct parser *parser, struct bytes chunk)
{
	size_t used = yajl_get_bytes_consumed(parser->yajl);
	int last = used && used <= chunk.size ? chunk.data[used - 1] : 0;

	/* A comma is missing before an event, or is one too many. */
	if (parser->depth == parser->list_depth && (last == '{' || last == ']' || last == ',')) {
		input_skip(parser->input, used - (last != ','));
		restart(parser, parser->list_opening);
		return true;
	}
	note_broken(parser);
	input_skip(parser->input, last ? used - 1 : 0);
	if (!parser->list_opening ||
	    (!parser->has_phase && parser->result->broken_count == MOST_LEADING_NON_EVENTS) ||
	    !skip_to_next_event(parser))
		return false;
	restart(parser, parser->list_opening);
	return true;
}

static void read_chunks(struct parser *parser)
{
	struct bytes chunk;

	for (size_t wanted = CHUNK_SIZE;
	     !(parser->error = input_peek(parser->input, wanted, &chunk)) && chunk.size;) {
		parser->has_moved = false;
		if (feed(parser->yajl, chunk) == yajl_status_ok)
			input_skip(parser->input, chunk.size);
		else if (parser->error || !recover(parser, chunk))
			return;
		/* yajl rescans an unfinished token with each chunk, so chunks grow with it. */
		wanted = parser->has_moved ? CHUNK_SIZE : wanted * 2;
		if (wanted > LONGEST_TOKEN_MIB * MIB) {
			parser->error = error_create(
				ERROR_UNSUPPORTED,
				"%s: at byte %" PRId64 ", one value is over the limit of %d MiB",
				input_name(parser->input), input_offset(parser->input),
				LONGEST_TOKEN_MIB);
			return;
		}
	}
}

static void refuse_unless_empty(struct parser *parser)
{
	if (parser->broken_cause)
		refuse(parser, parser->result->broken_offset, parser->broken_cause);
	else if (!parser->list_opening)
		refuse(parser, input_offset(parser->input),
		       "it ends without a list named \"traceEvents\"");
	else if (parser->result->malformed_count)
		refuse_non_events(parser);
}

struct error *trace_json_read(struct input *input, struct trace_sink *sink,
			      struct trace_json_result *result)
{
	struct parser parser = { input, sink, result };
	struct error *error = input_decode_text(input);

	if (error)
		return error;
	*result = (struct trace_json_result){ .origin_unix_ns = UNKNOWN };
	restart(&parser, "");
	read_chunks(&parser);
	if (!parser.error && !parser.has_phase)
		refuse_unless_empty(&parser);
	free(parser.broken_cause);
	yajl_free(parser.yajl);
	for (int i = 0; i < TRACE_FIELD_COUNT; i++)
		buffer_deinit(&parser.event.texts[i]);
	return parser.error;
}

bool trace_json_may_start(struct bytes start)
{
	AUTO(decoded_deinit) struct decoded decoded;

	text_decode(start, &decoded);
	start = decoded.text;
	while (start.size && is_space(*start.data))
		start = text_after(start, 1);
	if (!text_starts_with(start, "[") && !text_starts_with(start, "{"))
		return false;
	if (text_contains(start, "\"traceEvents\"") || text_contains(start, "\"ph\""))
		return true;
	/* UTF-16 is mostly a terminal's text as Windows saves it, so that needs such a key. */
	if (decoded.copy)
		return false;
	/* perf stat -j writes JSON too, and any of its layouts may follow a job's own output. */
	yajl_handle yajl = yajl_alloc(NULL, NULL, NULL);
	bool is_json = feed(yajl, start) == yajl_status_ok;

	yajl_free(yajl);
	return is_json && !text_contains(start, "\"counter-value\"");
}
