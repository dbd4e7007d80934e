/*
 * Reads the cache behind pytest's --last-failed: {"ID": true, ...}. A test leaves it by passing or
 * by being skipped. So one that is there, and has just run, has failed.
 */
#include "capture/tests/formats/json_fields.h"
#include "capture/tests/formats/results.h"

struct last_failed {
	struct json_fields_sink sink;
	struct test_results *results;
};

static struct error *add_field(struct json_fields_sink *sink, struct bytes key, size_t index,
			       struct bytes value)
{
	struct test_result test = TEST_RESULT_UNKNOWN;

	if (index || !text_equals(value, "true"))
		return NULL;
	test.status = "failed";
	return test_results_add(CONTAINER_OF(sink, struct last_failed, sink)->results, test, key,
				bytes_of(""));
}

struct error *pytest_failures_read(struct bytes text, struct test_results *results)
{
	struct last_failed cache = { { add_field }, results };

	return json_fields_read(text, &cache.sink);
}
