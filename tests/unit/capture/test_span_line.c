#include <string.h>

#include "base/text.h"
#include "capture/sources/spans/line.h"
#include "model/span.h"
#include "support/support.h"

static enum span_parse parse(const char *text, struct span_line *line, struct buffer *attributes)
{
	return span_line_parse(bytes_of(text), line, attributes);
}

static void fields_and_attributes_are_told_apart(void **state)
{
	AUTO(buffer_deinit) struct buffer attributes = { 0 };
	AUTO(buffer_deinit) struct buffer storage = { 0 };
	struct span_line line;

	assert_int_equal(parse("\xef\xbb\xbf"
			       "end\t7\ttime=12\tname=a=b\\tc\\q\t\tparent=p\tempty=\r",
			       &line, &attributes),
			 SPAN_PARSED);
	assert_int_equal(line.verb, SPAN_END);
	assert_string_equal(line.id, "7");
	assert_string_equal(line.parent, "p");
	assert_int_equal(line.time_ns, 12);
	assert_int_equal(line.cpu_ns, UNKNOWN);
	assert_true(
		text_same(buffer_bytes(&attributes), list_from(&storage, "name=a=b\tc\\q|empty=")));
}

static void what_is_not_the_protocol_is_refused(void **state)
{
	static const char *const lines[] = {
		"begin",
		"begin\t",
		"begin 7 name=x",
		"Begin\t7",
		"begin\t7\tname",
		"begin\t7\t=x",
		"begin\t7\ttime=",
		"begin\t7\ttime=-1",
		"begin\t7\ttime=1.5",
		"begin\t7\tparent=",
		"begin\t7\ttime=9223372036854775808",
		"begin\t12345678901234567890123456789012345678901234567890123456789012345",
	};
	AUTO(buffer_deinit) struct buffer attributes = { 0 };
	struct span_line line;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(parse(lines[i], &line, &attributes), SPAN_MALFORMED);
	assert_int_equal(span_line_parse((struct bytes){ "set\t7\ta=\0b", 10 }, &line, &attributes),
			 SPAN_MALFORMED);
	assert_int_equal(parse("", &line, &attributes), SPAN_COMMENT);
	assert_int_equal(parse("# begin", &line, &attributes), SPAN_COMMENT);
}

static void any_value_survives_the_trip(void **state)
{
	static const char alphabet[] = "\\\t\n\rtnr= a\xff";

	for (uint64_t round = 1; round <= 2000; round++) {
		AUTO(buffer_deinit) struct buffer text = { 0 };
		AUTO(buffer_deinit) struct buffer attributes = { 0 };
		struct span_line line;
		char value[16] = "";
		uint64_t seed = round;

		for (int64_t i = random_below(&seed, sizeof(value)); i--;)
			value[i] = alphabet[random_below(&seed, (int64_t)strlen(alphabet))];
		buffer_append_string(&text, "set\t1");
		span_line_append_field(&text, "key", bytes_of(value));
		assert_null(strchr(buffer_string(&text), '\n'));
		assert_int_equal(parse(buffer_string(&text), &line, &attributes), SPAN_PARSED);
		assert_true(text_equals(attribute_find(buffer_bytes(&attributes), "key"), value));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_and_attributes_are_told_apart),
		cmocka_unit_test(what_is_not_the_protocol_is_refused),
		cmocka_unit_test(any_value_survives_the_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
