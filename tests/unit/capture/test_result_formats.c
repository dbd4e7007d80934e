#include "base/units.h"
#include "capture/tests/formats/results.h"
#include "capture/tests/runners.h"
#include "support/support.h"

#define CASE(name) "<testcase name='" name "' time='0.001'/>"
#define IN_SUITE(text) "<testsuite>" text "</testsuite>"

struct example {
	const char *text;
	const char *tests; /* NAME STATUS MILLISECONDS; for each, and then the error */
};

static void describe(results_reader *read, struct bytes text, struct buffer *out)
{
	AUTO(test_results_deinit) struct test_results results = { 0 };
	struct error *error = read(text, &results);

	out->size = 0;
	vector_for_each(test, &results.tests)
		buffer_printf(out, "%s %s %ld; ", strings_get(&results.strings, test->name).data,
			      test->status ?: "?",
			      is_known(test->duration_ns) ? (long)(test->duration_ns / MILLISECOND)
							  : -1);
	buffer_append_string(out, error ? error->message : "");
	error_destroy(error);
}

static void check(results_reader *read, const struct example *examples, size_t count)
{
	AUTO(buffer_deinit) struct buffer found = { 0 };

	for (size_t i = 0; i < count; i++) {
		describe(read, bytes_of(examples[i].text), &found);
		assert_string_equal(buffer_string(&found), examples[i].tests);
	}
}

static void each_writers_ids_and_statuses_are_read(void **state)
{
	static const struct example examples[] = {
		{ IN_SUITE("<testcase classname='a.B' name='c' time='1'><flakyFailure/></testcase>"
			   "<testcase classname='a.B' name='d' "
			   "time='2'><error/><rerunError/></testcase>"
			   "<testcase classname='a.B' name='e'><skipped/></testcase>"),
		  "a.B.c ok 1000; a.B.d failed 2000; a.B.e skipped -1; " },
		{ IN_SUITE("<testcase classname=' is x' name=' is x' time='1e-3' "
			   "status='disabled'/>"),
		  "is x skipped 1; " },
		{ "<testsuites><testcase classname='test' name='top' time='0'/><testsuite name='a'>"
		  "<testsuite name='b'>" CASE("c") "</testsuite>" CASE(
			  "d") "</testsuite></testsuites>",
		  "top ok 0; a.b.c ok 1; a.d ok 1; " },
		{ "<testsuite name='pytest'><testcase classname='test' name='f' "
		  "time='0'/></testsuite>",
		  "test.f ok 0; " },
		{ IN_SUITE("<testcase name='a' time='0'><system-out><failure/>" CASE(
			  "b") "</system-out></testcase>"),
		  "a ok 0; " },
	};

	check(junit_read, examples, ARRAY_SIZE(examples));
}

static void times_may_follow_a_locale(void **state)
{
	static const struct example examples[] = {
		{ "<testcase name='a' time='1,234.5'/>", "a ok 1234500; " },
		{ "<testcase name='a' time='1.234,5'/>", "a ok 1234500; " },
		{ "<testcase name='a' time='1\u202f234,5'/>", "a ok 1234500; " },
		{ "<testcase name='a' time='1,234'/>", "a ok 1234; " },
		{ "<testsuite time='1,234.1'><testcase name='a' time='1,234'/></testsuite>",
		  "a ok 1234000; " },
		{ "<testcase name='a' time='0.5s'/>", "a ok 500; " },
		{ "<testcase name='a' time='-1'/>", "a ok -1; " },
		{ "<testcase name='a' time='NaN'/>", "a ok -1; " },
		{ "<testcase name='a' time='1e99'/>", "a ok -1; " },
	};

	check(junit_read, examples, ARRAY_SIZE(examples));
}

static void text_is_decoded(void **state)
{
	static const struct example examples[] = {
		{ "\xef\xbb\xbf" CASE("é"), "é ok 1; " },
		{ "<?xml version='1.0' encoding='ISO-8859-1'?>" CASE("\xe9"), "é ok 1; " },
		{ "<?xml version='1.0' encoding='windows-1252'?>" CASE("\x80"), "€ ok 1; " },
		{ "\n> app@1 test\n<?xml version='1.0'?>" CASE("a"), "a ok 1; " },
		{ IN_SUITE("<system-out>\x1b[31m\xff</system-out>" CASE("a")), "a ok 1; " },
	};
	AUTO(buffer_deinit) struct buffer wide = { 0 };
	AUTO(buffer_deinit) struct buffer found = { 0 };

	check(junit_read, examples, ARRAY_SIZE(examples));
	buffer_append_le(&wide, 0xfeff, 2);
	for (const char *at = "<?xml version='1.0' encoding='UTF-8'?>" IN_SUITE(CASE("\xe9")); *at;
	     at++)
		buffer_append_le(&wide, (uint8_t)*at, 2);
	assert_true(junit_may_start(buffer_bytes(&wide)));
	describe(junit_read, buffer_bytes(&wide), &found);
	assert_string_equal(buffer_string(&found), "é ok 1; ");
}

static void damage_is_named_and_keeps_what_came_before(void **state)
{
	static const struct example examples[] = {
		{ "", "it is cut short" },
		{ "<testsuite>" CASE("a") "<testcase name='b' time='1'><syst",
		  "a ok 1; b ? 1000; it is cut short" },
		{ "<testsuite>" CASE("a") "\n</other>", "a ok 1; mismatched tag at line 2" },
		{ "<!DOCTYPE a [<!ENTITY b 'c'>]>" CASE("&b;"),
		  "its DOCTYPE has declarations, such as entities" },
		{ "<!DOCTYPE a SYSTEM 'junit.dtd'>" CASE("a"), "a ok 1; " },
	};
	AUTO(buffer_deinit) struct buffer deep = { 0 };
	AUTO(buffer_deinit) struct buffer found = { 0 };

	check(junit_read, examples, ARRAY_SIZE(examples));
	for (int i = 0; i < 1000; i++)
		buffer_append_string(&deep, "<testsuite>");
	describe(junit_read, buffer_bytes(&deep), &found);
	assert_string_equal(buffer_string(&found), "its elements are nested too deeply");
}

static void timestamps_keep_their_zone_and_resolution(void **state)
{
	AUTO(test_results_deinit) struct test_results results = { 0 };

	assert_null(junit_read(
		bytes_of("<testsuites><testsuite timestamp='2001-09-09T03:46:40.25+02:00'>" CASE(
			"a") "</testsuite>"
			     "<testsuite timestamp='2001-09-09T01:46:40'>" CASE(
				     "b") "</testsuite></testsuites>"),
		&results));
	struct timestamp fine = results.suites.items[0].start,
			 coarse = results.suites.items[1].start;

	assert_int_equal(fine.unix_ns, 1000000000 * SECOND + 250 * MILLISECOND);
	assert_true(fine.has_zone && fine.resolution_ns == MILLISECOND);
	assert_int_equal(coarse.unix_ns, 1000000000 * SECOND);
	assert_true(!coarse.has_zone && coarse.resolution_ns == SECOND);
}

#define LOGGED(name, command, output, verdict)                         \
	"1/9 Testing: " name "\n1/9 Test: " name "\nCommand: " command \
	"\nDirectory: /b\nOutput:\n"                                   \
	"---\n" output "<end of output>\nTest time =   0.25 sec\n---\n" verdict "\n---\n\n"

static void runners_own_logs_are_read(void **state)
{
	static const struct example ctest[] = {
		{ LOGGED("a b", "\"sh\" \"two\nlines\"", "2/9 Test: x\nCommand: \"x\"\n",
			 "Test Passed.") LOGGED("absent", "\"\"", "", "Test Passed.")
			  LOGGED("c", "\"c\"", "no newline", "Test Fail Reason:\nError"),
		  "a b ok 250; c failed 250; " },
		{ LOGGED("d", "\"d\"", "",
			 "Test Pass Reason:\nSkip regular expression found") "2/9 Test: "
									     "e\nCommand: ",
		  "d skipped 250; it ends in the middle of a test" },
	};
	static const struct example meson[] = {
		{ "{\"name\": \"p / a\", \"env\": {\"name\": \"x\"}, \"result\": \"EXPECTEDFAIL\", "
		  "\"duration\": 1e-3, \"command\": [\"a\"]}\n"
		  "{\"name\": \"absent\", \"result\": \"SKIP\", \"command\": null}\n"
		  "{\"name\": \"b\", \"result\": \"TIMEOUT\", \"command\": [\"b\"]}\n{\"name\": "
		  "\"c",
		  "p / a ok 1; b failed -1; it is cut short" },
	};

	check(ctest_log_read, ctest, ARRAY_SIZE(ctest));
	check(meson_log_read, meson, ARRAY_SIZE(meson));
	check(ctest_skips_read, &(struct example){ "5:a:b\n", "a:b skipped -1; " }, 1);
	check(jest_cache_read,
	      &(struct example){ "{\"/a\":[1,20],\"/b\":[0,7]}", "/a ok 20; /b failed 7; " }, 1);
	check(pytest_failures_read,
	      &(struct example){ "{\"a.py::b\": true, \"c\": false}", "a.py::b failed -1; " }, 1);
}

static void a_runners_other_children_are_no_tests(void **state)
{
	static const struct {
		const char *parent, *child;
		bool is_test;
	} examples[] = {
		{ "ctest|-j2", "/b/unit", true },
		{ "ctest|-j2", "/b/unit|--gtest_list_tests", false },
		{ "ctest|-D|Nightly", "make", false },
		{ "python3|/bin/meson|test", "ninja", false },
		{ "go|test|./...", "/t/b001/a.test|-test.timeout=10m", true },
		{ "go|test|./...", "/go/pkg/tool/linux_amd64/link|-o|/t/b001/a.test", false },
		{ "go|run|.", "/t/a.test", false },
		{ "node|--test", "node|/s/a.test.mjs", true },
		{ "node|build.js", "node|/s/a.js", false },
		{ "cargo|test", "/s/target/debug/deps/a-1f", true },
		{ "cargo|test", "rustc|--crate-name|a|--extern|b=/s/target/debug/deps/b.rlib",
		  false },
	};
	AUTO(buffer_deinit) struct buffer storage = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct bytes parent = list_from(&storage, examples[i].parent);
		const struct test_runner *runner = test_runner_of(parent);

		assert_int_equal(runner && !test_runner_has_other_work(runner, parent) &&
					 test_runner_child_is_test(
						 runner, list_from(&storage, examples[i].child)),
				 examples[i].is_test);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_writers_ids_and_statuses_are_read),
		cmocka_unit_test(times_may_follow_a_locale),
		cmocka_unit_test(text_is_decoded),
		cmocka_unit_test(damage_is_named_and_keeps_what_came_before),
		cmocka_unit_test(timestamps_keep_their_zone_and_resolution),
		cmocka_unit_test(runners_own_logs_are_read),
		cmocka_unit_test(a_runners_other_children_are_no_tests),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
