/* `longpole export`: write a recording in another tool's format. */
#include "cli/input/read.h"
#include "cli/output_file.h"
#include "cli/verbs/agent.h"

struct request {
	struct read_options *reading;
	const struct export_format *format;
	const char *output_path;
	struct push_target push;
};

/* As "a, b or c". */
static char *format_names(bool only_pushable)
{
	struct buffer names = { 0 };
	const char *last = NULL;

	for (const struct export_format *const *format = export_formats; *format; format++) {
		if (only_pushable && !(*format)->write_requests)
			continue;
		if (last)
			buffer_printf(&names, "%s%s", names.size ? ", " : "", last);
		last = (*format)->name;
	}
	buffer_printf(&names, " or %s", last);
	return buffer_detach(&names);
}

static struct error *parse_format(const char *name, const struct export_format **result)
{
	for (const struct export_format *const *format = export_formats; *format; format++) {
		*result = *format;
		if (!strcmp((*format)->name, name))
			return NULL;
	}
	AUTO_FREE char *names = format_names(false);

	return cli_usage_error(&verb_export, "--format takes %s, not \"%s\"", names, name);
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		FORMAT = 256
	};
	static const struct option options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "output", required_argument, NULL, 'o' },
		PUSH_OPTIONS,
		NARROW_OPTIONS,
		READ_OPTIONS,
		{ 0 },
	};
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_export, argc, argv, ":o:", options, &option, &error);) {
		if (option >= OPTION_SYMBOLS)
			error = read_options_apply(request->reading, option);
		else if (option >= OPTION_PUSH)
			error = push_options_apply(&request->push, option);
		else if (option == 'o')
			request->output_path = optarg;
		else
			error = parse_format(optarg, &request->format);
	}
	return error ?: push_options_finish(&request->push, &verb_export);
}

static struct error *check_push(const struct request *request)
{
	if (strcmp(request->output_path, "-") != 0)
		return cli_usage_error(&verb_export, "-o and --push cannot be used together");
	if (request->format->write_requests)
		return NULL;
	AUTO_FREE char *names = format_names(true);

	return cli_usage_error(&verb_export, "--push takes --format %s, not %s", names,
			       request->format->name);
}

/* `inputs` ends in NULL. */
static struct error *check_output(const struct request *request, char *const *inputs)
{
	struct output_file output = { request->output_path, "-o", "the export",
				      .may_replace_text = true };

	if (request->format->is_binary && !strcmp(request->output_path, "-") &&
	    isatty(STDOUT_FILENO))
		return cli_usage_error(&verb_export, "%s is binary: name a file with -o",
				       request->format->name);
	return output_file_check(&output, inputs);
}

static struct error *write_export(const struct request *request, const char *input_path,
				  const struct report *report, report_pusher *push)
{
	if (request->format->needs_samples && !report_has_samples(report) &&
	    report_is_narrowed(report) && report->profile && report->profile->sampled.count)
		return error_create(ERROR_FORMAT, "%s has no samples of %s", input_path,
				    strings_get(&report->strings, report->part.title).data);
	if (request->format->needs_samples && !report_has_samples(report))
		return error_advise(
			error_create(ERROR_FORMAT,
				     "%s has no samples, so there are no stacks to export",
				     input_path),
			"Sampling needs perf (see `longpole doctor`), and a job that uses some "
			"CPU.");
	return push ? push(request->push, request->format, report)
		    : output_file_write(request->output_path, request->format->write, report);
}

int export_run(int argc, char **argv, report_pusher *push)
{
	AUTO(read_options_deinit) struct read_options reading = { 0 };
	struct request request = { &reading, .output_path = "-" };
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request);

	if (error)
		return cli_finish(error);
	if (!request.format) {
		AUTO_FREE char *names = format_names(false);

		return cli_finish(cli_usage_error(&verb_export, "export needs --format %s", names));
	}
	char *const *inputs = operands_of(argv);

	reading.allows_empty |= request.format->is_of_totals;
	reading.wants_only_totals = request.format->is_of_totals;
	error = request.push.url ? check_push(&request) : check_output(&request, inputs);
	if (!error && request.push.url && !push)
		return cli_finish(agent_hand_over(argc, argv));
	error = error ?: read_operand(&reading, &verb_export, argc, argv, &report);
	if (error)
		return cli_finish(error);
	error = write_export(&request, *inputs, report, request.push.url ? push : NULL);
	report_destroy(report);
	return cli_finish(error);
}

static int export_main(int argc, char **argv)
{
	return export_run(argc, argv, NULL);
}

static void print_more_help(void)
{
	for (const struct export_format *const *format = export_formats; *format; format++)
		printf("  %-10s  %s\n", (*format)->name, (*format)->help);
	fputs("\n"
	      "  --push URL            send otlp to a collector, or pprof to Pyroscope\n" PUSH_HELP
	      "\n" NARROW_HELP "\n" READ_HELP "\n"
	      "Example:\n"
	      "  longpole export --format perfetto -o job.pftrace\n",
	      stdout);
}

const struct verb verb_export = {
	.name = "export",
	.summary = "write a recording in another tool's format",
	.help = "Usage: longpole export --format FORMAT [-o FILE | --push URL]\n"
		"                       [--task NAME] [--host NAME] [FILE|DIR...]\n"
		"\n"
		"Converts a recording (default longpole.data), or any file that `report` reads,\n"
		"to standard output or to FILE.\n"
		"\n",
	.print_more_help = print_more_help,
	.main = export_main,
};
