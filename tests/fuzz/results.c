/* The files that test runners write. */
#include "fuzz.h"

#include "capture/tests/formats/results.h"

void fuzz_results(struct bytes input)
{
	static results_reader *const readers[] = { junit_read,	     ctest_log_read,
						   ctest_skips_read, meson_log_read,
						   jest_cache_read,  pytest_failures_read };

	junit_may_start(input);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		AUTO(test_results_deinit) struct test_results results = { 0 };

		error_destroy(readers[i](input, &results));
		vector_for_each(test, &results.tests) {
			struct bytes name = strings_get(&results.strings, test->name);

			REQUIRE(name.size && name.size == strlen(name.data));
			REQUIRE(test->suite == NO_ID || test->suite < results.suites.count);
			REQUIRE(test->duration_ns >= UNKNOWN && test->duration_ns < INT64_MAX / 2);
		}
		vector_for_each(suite, &results.suites)
			REQUIRE(suite->start.unix_ns >= UNKNOWN &&
				suite->start.unix_ns < INT64_MAX / 2);
	}
}
