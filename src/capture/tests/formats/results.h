/* What a test runner wrote about its tests. The readers keep nothing of output or messages. */
#pragma once

#include "base/encoding.h"
#include "base/error.h"
#include "model/strings.h"

struct test_result {
	string_id name;
	string_id path;	    /* of its source, or NO_ID */
	const char *status; /* a span's, or NULL if it is unknown */
	int64_t duration_ns;
	uint32_t suite; /* NO_ID if the result can only add to a test that was observed */

	/* For a test that is a process. */
	uint64_t command;      /* the hash of what command_append() makes of its argv */
	int64_t start_unix_ns; /* if it is unknown, the tests are in the order of their ends */
};

struct timestamp {
	int64_t unix_ns; /* with no zone, as if that were UTC */
	int64_t resolution_ns;
	bool has_zone;
};

struct test_suite {
	int64_t duration_ns;
	struct timestamp start;
};

/* Zeroed at first. */
struct test_results {
	struct strings strings;
	VECTOR(struct test_result) tests;
	VECTOR(struct test_suite) suites;
};

void test_results_deinit(struct test_results *results);

/* After an error, whose message is only the cause, `results` has the tests that came before it. */
typedef struct error *results_reader(struct bytes text, struct test_results *results);

results_reader junit_read, ctest_log_read, ctest_skips_read, meson_log_read, jest_cache_read,
	pytest_failures_read;

/* Whether a file that starts so is worth giving to junit_read(). */
bool junit_may_start(struct bytes start);

/* Appends an argument in quotes, as ctest's log has it. */
void command_append(struct buffer *command, struct bytes argument);

/* The rest is for the readers. */

#define TEST_RESULT_UNKNOWN ((struct test_result){ NO_ID, NO_ID, NULL, UNKNOWN, NO_ID, 0, UNKNOWN })

/* `path` may be empty. A test with no name is passed over. */
MUST_USE struct error *test_results_add(struct test_results *results, struct test_result test,
					struct bytes name, struct bytes path);
/* Call decoded_deinit() either way. */
MUST_USE struct error *results_decode(struct bytes text, struct decoded *decoded);
/* A decimal number, which may have an exponent. UNKNOWN for anything else. */
int64_t seconds_parse(struct bytes text);
