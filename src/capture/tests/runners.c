#include "capture/tests/runners.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/bytes.h"

static const struct test_runner runners[] = {
	{ "ctest", "ctest ctest3",
	  .other_work = "-[SDTM]* --script* --dashboard* --test-action* --build-and-test --launch "
			"--instrument",
	  .helpers = "--gtest_list_tests --list-test*" },
	{ "meson", "meson meson.py", "test", .other_work = "*" },
	{ "go", "go", "test", .tests = "*.test -test.*", .helpers = "*/pkg/tool/* -o",
	  .unit = "package" },
	{ "node", "node nodejs", "--test", .tests = "*.js *.[cm]js *.ts *.[cm]ts *.[jt]sx",
	  .unit = "file" },
	{ "jest", "node nodejs", "*jest* *react-scripts*", .unit = "file",
	  .runs_files_itself = true },
	{ "cargo", "cargo", "test t", .tests = "*/deps/*", .helpers = "--crate-name",
	  .unit = "program" },
};

bool globs_match(const char *patterns, struct bytes text)
{
	char pattern[64], string[PATH_MAX];

	if (!text.size || text.size >= sizeof(string))
		return false;
	*(char *)mempcpy(string, text.data, text.size) = '\0';
	for (struct bytes rest = bytes_of(patterns); rest.size;) {
		struct bytes one = text_take_word(&rest);

		*(char *)mempcpy(pattern, one.data,
				 (size_t)min64((int64_t)one.size, sizeof(pattern) - 1)) = '\0';
		if (!fnmatch(pattern, string, 0))
			return true;
	}
	return false;
}

static bool has_word(struct bytes argv, const char *patterns)
{
	for (struct bytes word; patterns && text_take_item(&argv, &word);)
		if (globs_match(patterns, word))
			return true;
	return false;
}

const struct test_runner *test_runner_of(struct bytes argv)
{
	struct bytes program = text_basename(text_take_until(&argv, '\0'));

	if (text_starts_with(program, "python"))
		program = text_basename(text_take_until(&argv, '\0'));
	for (const struct test_runner *runner = runners; runner < runners + ARRAY_SIZE(runners);
	     runner++)
		if (text_is_one_of(program, runner->programs) &&
		    (!runner->verbs || has_word(argv, runner->verbs)))
			return runner;
	return NULL;
}

bool test_runner_has_other_work(const struct test_runner *runner, struct bytes argv)
{
	return has_word(argv, runner->other_work);
}

bool test_runner_child_is_test(const struct test_runner *runner, struct bytes argv)
{
	return (!runner->tests || has_word(argv, runner->tests)) &&
	       !has_word(argv, runner->helpers);
}
