/*
 * Reads the cache by which jest orders its next run: {"PATH": [PASSED, MILLISECONDS], ...}. It also
 * has the files of earlier runs, so it only adds to what was observed.
 */
#include "capture/tests/formats/json_fields.h"
#include "capture/tests/formats/results.h"

struct jest_cache {
	struct json_fields_sink sink;
	struct test_results *results;
	const char *status;
};

static struct error *add_field(struct json_fields_sink *sink, struct bytes key, size_t index,
			       struct bytes value)
{
	struct jest_cache *cache = CONTAINER_OF(sink, struct jest_cache, sink);
	struct test_result test = TEST_RESULT_UNKNOWN;

	if (!index)
		cache->status = text_equals(value, "1")	  ? "ok"
				: text_equals(value, "0") ? "failed"
							  : NULL;
	if (index != 1)
		return NULL;
	int64_t thousandfold_ns = seconds_parse(value);

	test.status = cache->status;
	test.duration_ns = is_known(thousandfold_ns) ? thousandfold_ns / 1000 : UNKNOWN;
	return test_results_add(cache->results, test, key, bytes_of(""));
}

struct error *jest_cache_read(struct bytes text, struct test_results *results)
{
	struct jest_cache cache = { { add_field }, results };

	return json_fields_read(text, &cache.sink);
}
