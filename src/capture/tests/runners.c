#include "capture/tests/runners.h"

#include "base/bytes.h"
#include "base/patterns.h"

static const struct test_runner runners[] = {
	{ "ctest", "ctest ctest3",
	  .other_work = "-S* -D* -T* -M* --script* --dashboard* --test-action* --build-and-test "
			"--launch --instrument",
	  .helpers = "--gtest_list_tests --list-test*" },
	{ "meson", "meson meson.py", "test", .other_work = "*" },
	{ "go", "go", "test", .tests = "*.test -test.*", .helpers = "*/pkg/tool/* -o",
	  .unit = "package" },
	{ "node", "node nodejs", "--test", .tests = "*.js *.cjs *.mjs *.jsx *.ts *.cts *.mts *.tsx",
	  .unit = "file" },
	{ "jest", "node nodejs", "*jest* *react-scripts*", .unit = "file",
	  .runs_files_itself = true },
	{ "cargo", "cargo", "test t", .tests = "*/deps/*", .helpers = "--crate-name",
	  .unit = "program" },
};

static bool has_word(struct bytes argv, const char *patterns)
{
	for (struct bytes word; text_take_item(&argv, &word);)
		if (patterns_match(patterns, word))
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
