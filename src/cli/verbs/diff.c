/* `longpole diff`: say how a job changed between runs, and why. */
#include "output/diff/diff.h"

#include <math.h>

#include "cli/input/read.h"

struct request {
	struct read_options *reading;
	struct diff_options options;
	bool wants_json;
	bool wants_markdown;
	bool has_metric;
	int top;
	struct time_point split;
};

static struct error *parse_limit(const char *text, int64_t *millionths)
{
	size_t size = strspn(text, "0123456789.");
	char *end;
	double percent = strtod(text, &end);

	if (!size || end != text + size || (*end && strcmp(end, "%") != 0) || percent > 1e9)
		return cli_usage_error(
			&verb_diff,
			"--fail-above takes a percentage such as 10%% or 2.5, not \"%s\"", text);
	*millionths = llround(percent * 10000);
	return NULL;
}

static struct error *parse_metric(const char *name, enum total *metric)
{
	for (*metric = 0; *metric < METRIC_COUNT; ++*metric)
		if (!strcmp(name, metric_name(*metric)))
			return NULL;
	return cli_usage_error(&verb_diff, "--metric takes wall, cpu or processes, not \"%s\"",
			       name);
}

static struct error *check_operands(const struct request *request, int count, char **operands)
{
	if (request->split.kind)
		return count == 1 && strcmp(*operands, "-") != 0
			       ? NULL
			       : cli_usage_error(&verb_diff, "--split takes one folder of windows");
	if (count != SIDE_COUNT)
		return cli_usage_error(
			&verb_diff,
			"diff takes two files or folders, OLD and NEW, and was given %d", count);
	if (!strcmp(operands[SIDE_OLD], "-") && !strcmp(operands[SIDE_NEW], "-"))
		return cli_usage_error(&verb_diff, "only one side can be standard input");
	return NULL;
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		JSON = 256,
		MARKDOWN,
		FAIL_ABOVE,
		METRIC,
		SPLIT,
		TOP
	};
	static const struct option options[] = {
		{ "json", no_argument, NULL, JSON },
		{ "markdown", no_argument, NULL, MARKDOWN },
		{ "fail-above", required_argument, NULL, FAIL_ABOVE },
		{ "metric", required_argument, NULL, METRIC },
		{ "split", required_argument, NULL, SPLIT },
		{ "top", required_argument, NULL, TOP },
		READ_OPTIONS,
		{ 0 },
	};
	struct error *error = NULL;

	for (int option; cli_next_option(&verb_diff, argc, argv, ":", options, &option, &error);) {
		if (option >= OPTION_SYMBOLS)
			error = read_options_apply(request->reading, option);
		else if (option == JSON)
			request->wants_json = true;
		else if (option == MARKDOWN)
			request->wants_markdown = true;
		else if (option == FAIL_ABOVE)
			error = parse_limit(optarg, &request->options.limit_millionths);
		else if (option == METRIC)
			error = parse_metric(optarg, &request->options.metric);
		else if (option == SPLIT)
			error = parse_time_option("--split", optarg, &request->split);
		else
			error = cli_parse_top(&verb_diff, optarg, &request->top);
		request->has_metric |= option == METRIC;
	}
	if (!error && request->wants_json && request->wants_markdown)
		error = cli_usage_error(&verb_diff,
					"--json and --markdown cannot be used together");
	return error ?: check_operands(request, argc - optind, argv + optind);
}

/* Windows are one run between them. Other files are read one at a time, to save memory. */
static struct error *read_side(const struct read_options *reading, enum side side, const char *path,
			       const struct input_files *inputs, struct run_set *set)
{
	for (size_t i = 0; i < (inputs->has_windows ? 1 : inputs->files.count); i++) {
		const char *name = inputs->has_windows ? path : inputs->files.items[i].path;
		const struct report *report;
		struct error *error = inputs->has_windows
					      ? read_merged(reading, inputs, name, &report)
					      : read_path(reading, name, &report);

		if (error)
			return error;
		run_set_add(set, side, input_name_of(name), report);
		report_destroy(report);
	}
	return NULL;
}

static struct error *read_sides(const struct request *request, char **operands, struct run_set *set)
{
	bool is_split = request->split.kind;
	const char *paths[SIDE_COUNT] = { operands[0], operands[!is_split] };
	AUTO(input_files_deinit) struct input_files old = { 0 };
	AUTO(input_files_deinit) struct input_files new = { 0 };
	struct error *error =
		input_files_add(&old, paths[SIDE_OLD]) ?: input_files_add(&new, paths[SIDE_NEW]);

	if (error)
		return error;
	struct read_options before = *request->reading;

	before.progress = progress_create(old.files.count + new.files.count);
	struct read_options after = before;

	if (is_split) {
		before.range.until = after.range.since = request->split;
		old.has_windows = new.has_windows = true;
	}
	error = read_side(&before, SIDE_OLD, paths[SIDE_OLD], &old, set)
			?: read_side(&after, SIDE_NEW, paths[SIDE_NEW], &new, set);
	progress_destroy(before.progress);
	return error;
}

static void warn_of_flaws(const struct diff *diff)
{
	vector_for_each(run, &diff->set->runs)
		if (run->flaw != NO_ID)
			cli_warn_and_destroy(error_create(ERROR_FORMAT, "%s %s",
							  diff_string(diff, run->path).data,
							  diff_string(diff, run->flaw).data));
}

static int write_and_judge(const struct diff *diff, const struct request *request)
{
	struct printer printer = printer_for(stdout);

	if (diff->verdict == VERDICT_NONE)
		warn_of_flaws(diff);
	if (request->wants_json)
		diff_write_json(stdout, diff);
	else if (request->wants_markdown)
		diff_write_markdown(stdout, diff, (size_t)request->top);
	else
		diff_write_text(&printer, diff, (size_t)request->top);
	struct error *error = cli_flush_stdout();

	if (!error && diff->refusal)
		error = error_create(ERROR_UNSUPPORTED, "cannot judge: %s", diff->refusal);
	return !error && diff->verdict == VERDICT_FAILED ? EXIT_OVER_LIMIT : cli_finish(error);
}

static int diff_main(int argc, char **argv)
{
	AUTO(read_options_deinit) struct read_options reading = { 0 };
	struct request request = { &reading, .options.limit_millionths = UNKNOWN, .top = 10 };
	AUTO(run_set_deinit) struct run_set set = { 0 };
	struct error *error =
		parse(argc, argv, &request) ?: read_sides(&request, argv + optind, &set);

	if (error)
		return cli_finish(error);
	AUTO(diff_deinit) struct diff diff;

	run_set_match_random_names(&set);
	if (!request.has_metric)
		request.options.metric = metric_usual_for(&set);
	run_set_normalise(&set, request.options.metric);
	diff_init(&diff, &set, request.options);
	return write_and_judge(&diff, &request);
}

const struct verb verb_diff = {
	.name = "diff",
	.summary = "say how a job changed between runs, and why",
	.help = "Usage: longpole diff [--json | --markdown] [--fail-above PERCENT]\n"
		"                     [--metric wall|cpu|processes] [--top N] OLD NEW\n"
		"\n"
		"Compares two runs of a job, largest change first. Either side may be a folder\n"
		"of runs: then it shows medians, and marks a change within their spread as noise\n"
		"(~). One side may be -, for standard input. Inputs that have only samples are\n"
		"compared by CPU; those of `agent` and `record`, by CPU for each second.\n"
		"\n"
		"  --fail-above PERCENT  exit 3 if the metric rose by more than this; exit 1 if a\n"
		"                        run was cut short, is damaged or failed\n"
		"  --metric NAME         what is judged and ranked by (default wall)\n"
		"  --split TIME          compare one agent's folder before and after this\n"
		"  --json                everything, as one JSON object\n"
		"  --markdown            for a comment on a pull request\n"
		"  --top N               rows in each table (default 10)\n"
		"\n" READ_HELP "\n"
		"Examples:\n"
		"  longpole diff longpole.data.old longpole.data\n"
		"  longpole diff --markdown --fail-above 10% runs/main runs/branch\n",
	.main = diff_main,
};
