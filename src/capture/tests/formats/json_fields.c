#include "capture/tests/formats/json_fields.h"

#include <yajl/yajl_parse.h>

#include "capture/tests/formats/results.h"

struct reader {
	struct json_fields_sink *sink;
	struct error *error;
	size_t depth; /* of objects */
	struct buffer key;
	size_t index;
};

static int on_number(void *context, const char *text, size_t size)
{
	struct reader *reader = context;

	if (reader->depth == 1)
		reader->error = reader->sink->add(reader->sink, buffer_bytes(&reader->key),
						  reader->index++, (struct bytes){ text, size });
	return !reader->error;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	return on_number(context, (const char *)text, size);
}

static int on_boolean(void *context, int value)
{
	struct bytes text = bytes_of(value ? "true" : "false");

	return on_number(context, text.data, text.size);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct reader *reader = context;

	reader->key.size = reader->index = 0;
	buffer_append(&reader->key, text, size);
	return true;
}

static int on_start(void *context)
{
	struct reader *reader = context;

	reader->depth++;
	return true;
}

static int on_end(void *context)
{
	struct reader *reader = context;

	if (!--reader->depth && reader->sink->end_object)
		reader->error = reader->sink->end_object(reader->sink);
	return !reader->error;
}

static struct error *parse(struct reader *reader, struct bytes text)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_start,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
	};
	yajl_handle parser = yajl_alloc(&callbacks, NULL, reader);

	yajl_config(parser, yajl_allow_multiple_values, 1);
	yajl_config(parser, yajl_dont_validate_strings, 1);
	if (yajl_parse(parser, (const unsigned char *)text.data, text.size) == yajl_status_error)
		reader->error = error_create(ERROR_FORMAT, "it is not JSON at byte %zu",
					     yajl_get_bytes_consumed(parser));
	else if (reader->depth && !reader->error)
		reader->error = error_create(ERROR_FORMAT, "it is cut short");
	yajl_free(parser);
	return reader->error;
}

struct error *json_fields_read(struct bytes text, struct json_fields_sink *sink)
{
	AUTO(decoded_deinit) struct decoded decoded;
	struct reader reader = { sink };
	struct error *error = results_decode(text, &decoded) ?: parse(&reader, decoded.text);

	buffer_deinit(&reader.key);
	return error;
}
