/* Reads meson-logs/testlog.json, which has an object for each test that has ended. */
#include "capture/tests/formats/json_fields.h"
#include "capture/tests/formats/results.h"

struct meson_log {
	struct json_fields_sink sink;
	struct test_results *results;
	struct test_result test;
	struct buffer name, command;
};

/* INTERRUPT says nothing of the test. */
static const char *status_of(struct bytes result)
{
	if (text_is_one_of(result, "OK EXPECTEDFAIL"))
		return "ok";
	if (text_is_one_of(result, "SKIP IGNORED"))
		return "skipped";
	return text_is_one_of(result, "FAIL ERROR TIMEOUT UNEXPECTEDPASS") ? "failed" : NULL;
}

static struct error *add_field(struct json_fields_sink *sink, struct bytes key, size_t index,
			       struct bytes value)
{
	struct meson_log *log = CONTAINER_OF(sink, struct meson_log, sink);

	if (text_equals(key, "name"))
		buffer_append(&log->name, value.data, value.size);
	else if (text_equals(key, "command"))
		command_append(&log->command, value);
	else if (text_equals(key, "result"))
		log->test.status = status_of(value);
	else if (text_equals(key, "starttime"))
		log->test.start_unix_ns = seconds_parse(value);
	else if (text_equals(key, "duration"))
		log->test.duration_ns = seconds_parse(value);
	return NULL;
}

static struct error *end_test(struct json_fields_sink *sink)
{
	struct meson_log *log = CONTAINER_OF(sink, struct meson_log, sink);
	struct error *error = NULL;

	log->test.command = text_hash(buffer_bytes(&log->command));
	/* One with no command never ran. */
	if (log->command.size)
		error = test_results_add(log->results, log->test, buffer_bytes(&log->name),
					 bytes_of(""));
	log->test = TEST_RESULT_UNKNOWN;
	log->name.size = log->command.size = 0;
	return error;
}

struct error *meson_log_read(struct bytes text, struct test_results *results)
{
	struct meson_log log = { { add_field, end_test }, results, TEST_RESULT_UNKNOWN };
	struct error *error = json_fields_read(text, &log.sink);

	buffer_deinit(&log.name);
	buffer_deinit(&log.command);
	return error;
}
