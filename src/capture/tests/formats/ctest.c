/*
 * Reads what ctest leaves in Testing/Temporary. LastTest.log has this for each test, as it ends:
 *
 *	3/14 Test: NAME
 *	Command: "PROGRAM" "ARGUMENT"
 *	Directory: ...
 *	...<end of output>
 *	Test time =   0.07 sec
 *	----------
 *	Test Passed.
 *
 * Nothing is escaped, so an argument may have several lines, and the output may hold anything.
 */
#include "capture/tests/formats/results.h"

#define DIGITS "0123456789"

static bool take_prefix(struct bytes *text, const char *prefix)
{
	if (!text_starts_with(*text, prefix))
		return false;
	*text = text_after(*text, strlen(prefix));
	return true;
}

/* Takes the lines up to one that ends in `suffix`, and the `prefix` that the next starts with. */
static bool take_lines(struct bytes *text, const char *suffix, const char *prefix,
		       struct bytes *lines)
{
	const char *start = text->data;

	while (text->size) {
		struct bytes line = text_take_line(text);

		*lines = (struct bytes){ start, (size_t)(line.data - start) + line.size };
		if (text_ends_with(line, suffix) && take_prefix(text, prefix))
			return true;
	}
	return false;
}

/* A test that ended with SKIP_RETURN_CODE has passed here. Only the list of skips tells. */
static const char *take_status(struct bytes *text)
{
	struct bytes verdict = text_take_line(text);

	if (text_starts_with(verdict, "---"))
		verdict = text_take_line(text);
	if (text_starts_with(verdict, "Test Fail"))
		return "failed";
	if (!text_starts_with(verdict, "Test Pass"))
		return NULL;
	return text_starts_with(*text, "Skip regular expression") ? "skipped" : "ok";
}

static struct error *take_test(struct bytes *text, struct bytes name, struct test_results *results)
{
	struct test_result test = TEST_RESULT_UNKNOWN;
	struct bytes command, output;

	if (!take_lines(text, "", "Directory: ", &command) ||
	    !take_lines(text, "<end of output>", "Test time =", &output))
		return error_create(ERROR_FORMAT, "it ends in the middle of a test");
	struct bytes time = text_take_line(text);

	test.command = text_hash(command);
	test.duration_ns = seconds_parse(text_take_word(&time));
	test.status = take_status(text);
	/* One with no command never ran. */
	return text_equals(command, "\"\"") ? NULL
					    : test_results_add(results, test, name, bytes_of(""));
}

struct error *ctest_log_read(struct bytes text, struct test_results *results)
{
	AUTO(decoded_deinit) struct decoded decoded;
	struct error *error = results_decode(text, &decoded);

	for (text = decoded.text; !error && text.size;) {
		struct bytes line = text_take_line(&text);

		line = text_after(line, text_count_leading(line, DIGITS "/"));
		if (take_prefix(&line, " Test: ") && take_prefix(&text, "Command: "))
			error = take_test(&text, line, results);
	}
	return error;
}

/* LastTestsDisabled.log has NUMBER:NAME for each test that was skipped or disabled. */
struct error *ctest_skips_read(struct bytes text, struct test_results *results)
{
	AUTO(decoded_deinit) struct decoded decoded;
	struct error *error = results_decode(text, &decoded);
	struct test_result test = TEST_RESULT_UNKNOWN;

	test.status = "skipped";
	for (text = decoded.text; !error && text.size;) {
		struct bytes line = text_take_line(&text);

		if (is_known(text_to_number(text_take_until(&line, ':'))))
			error = test_results_add(results, test, line, bytes_of(""));
	}
	return error;
}
