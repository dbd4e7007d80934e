/*
 * Reads JUnit XML. That has no standard: a root of <testsuites> or <testsuite>, suites that may
 * nest, and a <testcase> for each test, with a child that says if it did not pass.
 */
#include <time.h>

#include "base/units.h"
#include "capture/tests/formats/results.h"
#include "capture/tests/formats/xml.h"

#define DIGITS "0123456789"
/* A suite's name is repeated for each of its tests. */
#define LONGEST_SUITE_PATH ((size_t)KIB)

struct junit {
	struct xml_sink sink;
	struct test_results *results;
	bool has_decimal_points;

	int suite_depth;		/* of the outermost that is open, or -1 */
	struct buffer suite_path;	/* the names of those that are, each with a dot after it */
	size_t path_sizes[XML_DEEPEST]; /* what that was before each open element */
	uint64_t loose_file; /* the hash of the file of the last test, if it had no suite */

	int case_depth; /* or -1 */
	struct test_result test;
	struct buffer name, file;
};

bool junit_may_start(struct bytes start)
{
	AUTO(decoded_deinit) struct decoded decoded;

	return text_decode(start, &decoded) || text_contains(decoded.text, "<testsuite");
}

/*
 * Some writers follow their locale: "1,234.5", "1.234,5", "0,25". The last separator is the decimal
 * one, unless it is a comma before three digits in a file that has used points.
 */
static int64_t parse_time(struct junit *junit, struct bytes text)
{
	char plain[64];
	size_t size = 0, decimal_at = text.size;

	text = text_without_suffix(text, "s");
	if (text.size > sizeof(plain))
		return UNKNOWN;
	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] == '.' || text.data[i] == ',')
			decimal_at = i;
	if (decimal_at < text.size && text.data[decimal_at] == '.')
		junit->has_decimal_points = true;
	else if (junit->has_decimal_points && decimal_at + 4 == text.size && *text.data != '0')
		decimal_at = text.size;
	for (size_t i = 0; i < text.size; i++) {
		if (i == decimal_at)
			plain[size++] = '.';
		else if (!strchr(".,' \u00a0\u202f", text.data[i]))
			plain[size++] = text.data[i];
	}
	return seconds_parse((struct bytes){ plain, size });
}

/* ISO 8601, such as 2027-01-01T05:53:52.170+02:00. */
static struct timestamp parse_timestamp(const char *text)
{
	struct tm date = { 0 }, zone = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);

	rest = rest && *rest ? strptime(rest + 1, "%H:%M:%S", &date) : NULL;
	if (!rest || date.tm_year < 71 || date.tm_year > 195)
		return (struct timestamp){ UNKNOWN };
	struct bytes fraction = { rest, *rest == '.' ? 1 + strspn(rest + 1, DIGITS) : 0 };
	bool has_zone = strptime(rest + fraction.size, "%z", &zone);

	return (struct timestamp){
		(timegm(&date) - zone.tm_gmtoff) * SECOND + known_or(seconds_parse(fraction), 0),
		fraction.size ? MILLISECOND : SECOND,
		has_zone,
	};
}

static void start_suite(struct junit *junit, int depth, const char **attributes)
{
	struct bytes name = xml_attribute(attributes, "name");

	if (name.size && junit->suite_path.size + name.size < LONGEST_SUITE_PATH)
		buffer_printf(&junit->suite_path, "%.*s.", BYTES(name));
	if (junit->suite_depth >= 0)
		return;
	struct test_suite suite = { parse_time(junit, xml_attribute(attributes, "time")),
				    parse_timestamp(xml_attribute(attributes, "timestamp").data) };

	junit->suite_depth = depth;
	junit->loose_file = 0;
	vector_push(&junit->results->suites, suite);
}

/* Tests that are in no suite, as Node has them, make one with their neighbours from one file. */
static void gather_loose_test(struct junit *junit)
{
	uint64_t file = text_hash(buffer_bytes(&junit->file));

	if (file != junit->loose_file)
		vector_push(&junit->results->suites, (struct test_suite){ UNKNOWN, { UNKNOWN } });
	junit->loose_file = file;
}

static void name_test(struct junit *junit, struct bytes class, struct bytes name)
{
	struct bytes suites = buffer_bytes(&junit->suite_path);

	junit->name.size = 0;
	/* Node may give every test this class. For pytest it is a module. */
	if (!class.size || (text_equals(class, "test") && !text_equals(suites, "pytest.")))
		buffer_append(&junit->name, suites.data, suites.size);
	else if (!text_same(class, name))
		buffer_printf(&junit->name, "%.*s%s", BYTES(class), name.size ? "." : "");
	buffer_append(&junit->name, name.data, name.size);
}

static void start_case(struct junit *junit, int depth, const char **attributes)
{
	struct bytes file = xml_attribute(attributes, "file");
	struct bytes status = xml_attribute(attributes, "status");
	bool is_skipped = text_is_one_of(status, "notrun disabled skipped") ||
			  text_is_one_of(xml_attribute(attributes, "result"), "skipped suppressed");

	junit->case_depth = depth;
	junit->file.size = 0;
	buffer_append(&junit->file, file.data, file.size);
	name_test(junit, xml_attribute(attributes, "classname"), xml_attribute(attributes, "name"));
	if (junit->suite_depth < 0)
		gather_loose_test(junit);
	junit->test = TEST_RESULT_UNKNOWN;
	junit->test.suite = (uint32_t)junit->results->suites.count - 1;
	junit->test.duration_ns = parse_time(junit, xml_attribute(attributes, "time"));
	junit->test.status = is_skipped				     ? "skipped"
			     : text_is_one_of(status, "fail failed") ? "failed"
								     : NULL;
}

/* Surefire's <flakyFailure> is of a test that passed in the end. */
static void add_outcome(struct junit *junit, struct bytes element)
{
	if (text_is_one_of(element, "failure error"))
		junit->test.status = "failed";
	else if (text_equals(element, "skipped") && !junit->test.status)
		junit->test.status = "skipped";
}

static struct error *start_element(struct xml_sink *sink, int depth, const char *name,
				   const char **attributes)
{
	struct junit *junit = CONTAINER_OF(sink, struct junit, sink);

	junit->path_sizes[depth] = junit->suite_path.size;
	if (junit->case_depth >= 0) {
		if (depth == junit->case_depth + 1)
			add_outcome(junit, bytes_of(name));
	} else if (!strcmp(name, "testsuite")) {
		start_suite(junit, depth, attributes);
	} else if (!strcmp(name, "testcase")) {
		start_case(junit, depth, attributes);
	}
	return NULL;
}

static struct error *end_case(struct junit *junit)
{
	junit->case_depth = -1;
	return test_results_add(junit->results, junit->test, buffer_bytes(&junit->name),
				buffer_bytes(&junit->file));
}

static struct error *end_element(struct xml_sink *sink, int depth)
{
	struct junit *junit = CONTAINER_OF(sink, struct junit, sink);
	struct test_results *results = junit->results;

	junit->suite_path.size = junit->path_sizes[depth];
	if (depth == junit->suite_depth) {
		junit->suite_depth = -1;
		/* So that the limit on tests is one on suites too. */
		if (!results->tests.count ||
		    results->tests.items[results->tests.count - 1].suite + 1 <
			    results->suites.count)
			results->suites.count--;
	}
	if (depth != junit->case_depth)
		return NULL;
	junit->test.status = junit->test.status ?: "ok";
	return end_case(junit);
}

struct error *junit_read(struct bytes text, struct test_results *results)
{
	struct junit junit = {
		{ start_element, end_element }, results, .suite_depth = -1, .case_depth = -1
	};
	struct error *error = xml_read(text, &junit.sink);

	/* The file broke off within this test, which therefore may or may not have passed. */
	if (junit.case_depth >= 0)
		error_destroy(end_case(&junit));
	buffer_deinit(&junit.suite_path);
	buffer_deinit(&junit.name);
	buffer_deinit(&junit.file);
	return error;
}
