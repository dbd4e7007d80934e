#include "analysis/steps/runners.h"

#include "analysis/label/arguments.h"
#include "analysis/label/label.h"
#include "analysis/report.h"
#include "base/text.h"

#define SHELL_STARTS                                                                               \
	"Use the shell's built-ins, such as `${name%.*}`, `$((…))` and `case`, or give all the " \
	"inputs to one run."
#define MESON "meson meson.py python*?meson*"
#define NODE "node node?*"
#define RULE_STARTS "Let one rule handle many files in one run."
#define MAKE_HELD_BACK                                                                         \
	"It was allowed several jobs, so check for `.NOTPARALLEL`, or for prerequisites that " \
	"chain these rules without need."

/* The first row that fits is used. */
static const struct runner runners[] = {
	{ MAKES, "cmake", .is_scheduler = true, .is_build_tool = true, .jobs_flags = "-j --jobs",
	  .has_jobserver = true,
	  .side_by_side = "give `cmake --build` the option `--parallel`, which is make's `-j`",
	  .held_back = "It was allowed several jobs, so check for targets that depend on each "
		       "other without need.",
	  .fewer_starts = RULE_STARTS },
	{ MAKES, .is_scheduler = true, .is_build_tool = true, .jobs_flags = "-j --jobs",
	  .has_jobserver = true, .side_by_side = "run `make -j$(nproc)`",
	  .held_back = MAKE_HELD_BACK,
	  .fewer_starts = "Let one rule handle many files in one run, and use make's own functions "
			  "in place of `$(shell …)`." },
	{ "ninja samu", .is_scheduler = true, .is_build_tool = true, .jobs_flags = "-j",
	  .is_parallel_by_default = true, .spare_slots = 2, .side_by_side = "drop ninja's `-j1`",
	  .held_back = "Check for a pool of depth 1, such as `console`, or for dependencies that "
		       "chain these steps without need.",
	  .fewer_starts = RULE_STARTS },
	{ "cargo", .is_scheduler = true, .is_build_tool = true, .jobs_flags = "-j --jobs",
	  .is_parallel_by_default = true, .side_by_side = "drop cargo's `-j1`",
	  .held_back = "Check for `build.jobs` or `CARGO_BUILD_JOBS`, or for crates that depend on "
		       "each other in a chain." },
	{ "go", .is_scheduler = true, .is_build_tool = true, .jobs_flags = "-p",
	  .is_parallel_by_default = true, .side_by_side = "drop go's `-p 1`",
	  .held_back = "Check for `-p=1` in `GOFLAGS`, or for packages that import each other in a "
		       "chain." },
	{ "ctest", .is_scheduler = true, .jobs_flags = "-j --parallel",
	  .side_by_side = "run `ctest -j$(nproc)`",
	  .held_back = "It was allowed several jobs, so check these tests for `RUN_SERIAL`, "
		       "`RESOURCE_LOCK` and `DEPENDS`.",
	  .fewer_starts = "Let each test's program run many cases." },
	{ MESON, .verb = "test", .is_scheduler = true, .jobs_flags = "-j --num-processes",
	  .is_parallel_by_default = true, .side_by_side = "drop `--num-processes 1`",
	  .held_back = "Check for `MESON_TESTTHREADS`, or for tests with `is_parallel: false`.",
	  .fewer_starts = "Let each test's program run many cases." },
	{ MESON, .verb = "", .side_by_side = "start several at a time" },
	{ "prove", .is_scheduler = true, .jobs_flags = "-j --jobs", .has_independent_steps = true,
	  .side_by_side = "run `prove -j$(nproc)`" },
	{ "parallel perl?parallel", .is_scheduler = true, .jobs_flags = "-j --jobs -P",
	  .is_parallel_by_default = true, .has_independent_steps = true,
	  .side_by_side = "drop parallel's `-j1`" },
	{ "xargs", .is_scheduler = true, .jobs_flags = "-P --max-procs",
	  .has_independent_steps = true, .side_by_side = "give xargs `-P$(nproc)`",
	  .fewer_starts = "Let xargs pass many arguments to each run: drop `-n1`, `-L1` or `-I`." },
	{ "find",
	  .side_by_side = "use `find … -print0 | xargs -0 -n1 -P$(nproc)` in place of `-exec`",
	  .fewer_starts = "End `-exec` with `{} +` in place of `\\;`, so that one run takes many "
			  "files." },
	{ PYTEST, .side_by_side = "run `pytest -n auto`, from pytest-xdist",
	  .fewer_starts =
		  "Call that code inside the tests' process, or share one run among them." },
	{ MAVEN, .side_by_side = "run `mvn -T1C`, or raise Surefire's `forkCount`",
	  .fewer_starts = "Let Surefire keep its JVM, with `reuseForks`." },
	{ COMPILER_DRIVERS,
	  .side_by_side = "compile each file with `-c` in a rule of its own, under `make -j`" },
	{ "lto-wrapper", .side_by_side = "link with `-flto=auto`" },
	{ "sh bash dash", "npm* node?npm* yarn* node?yarn* pnpm* node?pnpm*",
	  .side_by_side = "run these scripts with `npm-run-all --parallel`, or with `&` and `wait`",
	  .fewer_starts = "Give all the inputs to one run." },
	{ "sh bash dash", MAKES,
	  .side_by_side =
		  "turn the recipe's loop into a target for each, and run `make -j$(nproc)`",
	  .fewer_starts = SHELL_STARTS },
	{ "python* pypy*",
	  .side_by_side = "start them from a `concurrent.futures.ThreadPoolExecutor`",
	  .fewer_starts = "Do that work in Python itself, or give all the inputs to one run." },
	{ NODE, .verb = "--test", .is_scheduler = true, .jobs_flags = "--test-concurrency",
	  .has_independent_steps = true, .side_by_side = "raise `--test-concurrency`",
	  .fewer_starts = "Put more tests in each file." },
	{ NODE, .verb = "",
	  .side_by_side = "start them with `execFile` or `spawn`, and await them together",
	  .fewer_starts = "Do that work in Node itself, or give all the inputs to one run." },
};

static const struct runner configure = {
	.fewer_starts = "These are its checks: `configure -C` saves some of them in later runs.",
};

static const struct runner shell = {
	.side_by_side = "run them with `xargs -P$(nproc)`, or with `&` and `wait`",
	.fewer_starts = SHELL_STARTS,
};

const struct runner runner_with_own_pool = {
	.is_scheduler = true,
	.side_by_side = "make its pool larger",
};

const struct runner runner_of_suite = {
	.jobs_flags = "-n",
	.is_scheduler = true,
	.has_independent_steps = true,
};

static const struct runner unknown = { .side_by_side = "start several at a time" };

bool runner_is_configuring(const struct report *report, struct program program)
{
	struct bytes argv = strings_get(&report->strings, program.argv), option, value;

	return command_matches(report, program.command, CONFIGURE_SCRIPTS) ||
	       (command_matches(report, program.command, "cmake") &&
		!arguments_find_option(argv, "--build --install -E -P", &option, &value));
}

static bool has_verb(const struct report *report, struct program program, const char *verb)
{
	struct bytes argv = strings_get(&report->strings, program.argv), word;

	for (int i = 0; (i < 4 || *verb == '-') && *verb && text_take_item(&argv, &word); i++)
		if (text_equals(word, verb))
			return true;
	return !*verb;
}

const struct runner *runner_of(const struct report *report, struct program program)
{
	if (program.process == NO_ID)
		return &unknown;
	if (runner_is_configuring(report, program))
		return &configure;
	uint32_t parent = process_starter(report, program.process).command;

	for (const struct runner *runner = runners; runner < runners + ARRAY_SIZE(runners);
	     runner++)
		if (command_matches(report, program.command, runner->commands) &&
		    has_verb(report, program, runner->verb ?: "") &&
		    (!runner->parents || command_matches(report, parent, runner->parents)))
			return runner;
	return label_is_of_shell(strings_get(&report->strings, program.argv)) ? &shell : &unknown;
}

struct runner_cache runner_cache_create(const struct report *report)
{
	return (struct runner_cache){ report, xcalloc(report->ranking->commands.count,
						      sizeof(struct runner *)) };
}

void runner_cache_deinit(struct runner_cache *cache)
{
	free(cache->by_command);
}

const struct runner *runner_cache_get(struct runner_cache *cache, struct program program)
{
	const struct runner **known = &cache->by_command[program.command];

	if (!*known || (*known)->verb)
		*known = runner_of(cache->report, program);
	return *known;
}

/* What follows `flag` in `word`, as in -j4, -sj4 and --jobs=4. False if it is another option. */
static bool take_flag(struct bytes word, struct bytes flag, struct bytes *value)
{
	if (!text_starts_with(word, "-"))
		return false;
	if (flag.size == 2) {
		word = text_after(word, 1);
		word = text_after(word, text_count_leading(word, "0Bikrstw"));
		flag = text_after(flag, 1);
	}
	if (word.size < flag.size || !text_same((struct bytes){ word.data, flag.size }, flag))
		return false;
	*value = text_trim(text_after(word, flag.size), "=");
	return !value->size || is_known(text_to_number(*value));
}

int64_t runner_jobs(const struct report *report, struct program program)
{
	const char *all_flags = runner_of(report, program)->jobs_flags;
	struct bytes argv = strings_get(&report->strings, program.argv), word, value;
	int64_t jobs = UNKNOWN;

	while (all_flags && text_take_item(&argv, &word)) {
		for (struct bytes flags = bytes_of(all_flags), rest = argv; flags.size;) {
			if (!take_flag(word, text_take_until(&flags, ' '), &value))
				continue;
			if (!value.size)
				text_take_item(&rest, &value);
			jobs = text_to_number(value) > 0 ? text_to_number(value) : INT64_MAX;
		}
	}
	return jobs;
}
