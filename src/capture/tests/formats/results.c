#include "capture/tests/formats/results.h"

#include "base/bytes.h"
#include "base/units.h"

#define MOST_TESTS 500000
#define MOST_TEXT ((size_t)(32 * MIB))
/* A longer one is not cut short, since the masker would not know the half of a secret. */
#define LONGEST_NAME ((size_t)(4 * KIB))

void test_results_deinit(struct test_results *results)
{
	strings_deinit(&results->strings);
	vector_deinit(&results->tests);
	vector_deinit(&results->suites);
}

static string_id intern(struct test_results *results, struct bytes text)
{
	if (text.size > LONGEST_NAME)
		text = bytes_of("(too long)");
	return strings_intern_unless_empty(&results->strings,
					   text_trim(text_take_until(&text, '\0'), " \t\r\n"));
}

struct error *test_results_add(struct test_results *results, struct test_result test,
			       struct bytes name, struct bytes path)
{
	if (results->tests.count == MOST_TESTS || results->strings.text.size > MOST_TEXT)
		return error_create(ERROR_UNSUPPORTED, "it has too many tests");
	test.name = intern(results, name);
	test.path = intern(results, path);
	if (test.name != NO_ID)
		vector_push(&results->tests, test);
	return NULL;
}

void command_append(struct buffer *command, struct bytes argument)
{
	buffer_append_string(command, command->size ? " \"" : "\"");
	buffer_append(command, argument.data, argument.size);
	buffer_append_byte(command, '"');
}

int64_t seconds_parse(struct bytes text)
{
	char copy[64] = "", *end;

	if (!text.size || text.size >= sizeof(copy) ||
	    text_count_leading(text, "0123456789.eE+-") < text.size)
		return UNKNOWN;
	memcpy(copy, text.data, text.size);
	double seconds = strtod(copy, &end);

	/* The limit leaves room to add two, and for a time since 1970. */
	return *end || seconds < 0 || seconds > 4e9 ? UNKNOWN : (int64_t)(seconds * 1e9 + 0.5);
}

struct error *results_decode(struct bytes text, struct decoded *decoded)
{
	return text_decode(text, decoded) ? error_create(ERROR_UNSUPPORTED, NO_CONVERTER_CAUSE)
					  : NULL;
}
