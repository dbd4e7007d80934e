#include <signal.h>
#include <string.h>

#include "base/io/atomic_file.h"
#include "base/units.h"
#include "cli/acrn.h"
#include "cli/output.h"
#include "cli/reading.h"
#include "cli/verbs/agent.h"
#include "output/export/hdr.h"
#include "output/export/stacks/stacks.h"
#include "output/export/timeline/timeline.h"

#define FORMAT_NAMES "trace-json, perfetto, otlp, pprof, folded, hgrm, hlog or acrn-csv"

static struct error *write_trace_json(FILE *out, const struct report *report)
{
	trace_events_write(out, report);
	return NULL;
}

static struct error *write_perfetto(FILE *out, const struct report *report)
{
	perfetto_write(out, report);
	return NULL;
}

int64_t export_start_unix_ns(const struct report *report)
{
	if (is_known(report->job.start_unix_ns))
		return report->job.start_unix_ns;
	cli_warn_and_destroy(error_create(
		ERROR_FORMAT, "the input does not say when it began, so it is dated to end now"));
	return max64(clock_ns(CLOCK_REALTIME) - known_or(report->job.wall_ns, 0), 0);
}

void export_check_trace_parent(const struct report *report)
{
	struct bytes parent = strings_get(&report->strings, report->job.trace_parent);

	if (parent.data && !otlp_is_trace_parent(parent))
		cli_warn_and_destroy(error_create(
			ERROR_FORMAT,
			"the job's TRACEPARENT, %s, is not valid, so a new trace is started",
			parent.data));
}

static struct error *write_otlp(FILE *out, const struct report *report)
{
	export_check_trace_parent(report);
	otlp_write(out, report, export_start_unix_ns(report));
	return NULL;
}

static struct error *write_folded(FILE *out, const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_main_sampled(profile)];
	int64_t others = profile->sample_count - sampled->samples;

	if (others)
		cli_warn_and_destroy(error_advise(
			error_create(ERROR_FORMAT,
				     "only %s is written, and %s %s of other events left out",
				     strings_get(&report->strings, sampled->name).data,
				     format_count(others).text,
				     plural(others, "sample", "samples")),
			"--format pprof keeps every event."));
	folded_write(out, report);
	return NULL;
}

/* Neither format has a place for this, and an empty table must not pass for "no forks". */
static void warn_of_untimed_forks(const struct forks *forks)
{
	if (forks->count != forks->latencies.total)
		cli_warn_and_destroy(error_create(
			ERROR_FORMAT, "%s of %s forks were not timed, and are left out",
			format_count(forks->count - forks->latencies.total).text,
			format_count(forks->count).text));
}

static const struct histogram *latencies_of(const struct report *report, struct forks *none)
{
	const struct forks *forks = report->of_job ? &report->of_job->forks : none;

	forks_init(none);
	warn_of_untimed_forks(forks);
	return &forks->latencies;
}

static struct error *write_hgrm(FILE *out, const struct report *report)
{
	AUTO(forks_deinit) struct forks none;

	hdr_write_percentiles(out, latencies_of(report, &none));
	return NULL;
}

static struct error *write_hlog(FILE *out, const struct report *report)
{
	AUTO(forks_deinit) struct forks none;

	return hdr_write_log(out, latencies_of(report, &none), report->job.start_unix_ns,
			     report->job.wall_ns);
}

static const struct format {
	const char *name;
	struct error *(*write)(FILE *out, const struct report *report);
	bool is_binary;
	bool needs_samples;
	bool is_of_totals; /* of a kind of input that may be an empty file */
} formats[] = {
	{ "trace-json", write_trace_json },
	{ "perfetto", write_perfetto, .is_binary = true },
	{ "otlp", write_otlp },
	{ "pprof", pprof_write, .is_binary = true, .needs_samples = true },
	{ "folded", write_folded, .needs_samples = true },
	{ "hgrm", write_hgrm },
	{ "hlog", write_hlog },
	{ "acrn-csv", acrn_export_usage, .is_of_totals = true },
};

struct request {
	struct read_options reading;
	const struct format *format;
	const char *output_path;
	struct push_target push;
};

static struct error *parse_format(const char *name, const struct format **format)
{
	for (*format = formats; *format < formats + ARRAY_SIZE(formats); ++*format)
		if (!strcmp((*format)->name, name))
			return NULL;
	return cli_usage_error(&verb_export, "--format takes " FORMAT_NAMES ", not \"%s\"", name);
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
		READING_OPTIONS,
		{ 0 },
	};
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_export, argc, argv, ":o:", options, &option, &error);) {
		if (option >= OPTION_SYMBOLS)
			error = read_options_apply(&request->reading, option);
		else if (option >= OPTION_PUSH)
			error = push_options_apply(&request->push, option);
		else if (option == 'o')
			request->output_path = optarg;
		else
			error = parse_format(optarg, &request->format);
	}
	return error ?: push_options_finish(&request->push, &verb_export);
}

static struct error *check_push(struct request *request)
{
	if (strcmp(request->output_path, "-") != 0)
		return cli_usage_error(&verb_export, "-o and --push cannot be used together");
	if (request->format->write == write_otlp)
		request->push.protocol = PUSH_OTLP;
	else if (request->format->write != pprof_write)
		return cli_usage_error(&verb_export, "--push takes --format otlp or pprof, not %s",
				       request->format->name);
	return NULL;
}

/* `inputs` ends in NULL. */
static struct error *check_output(const struct request *request, char *const *inputs)
{
	struct output output = { request->output_path, "-o", "the export",
				 .may_replace_text = true };

	if (request->format->is_binary && !strcmp(request->output_path, "-") &&
	    isatty(STDOUT_FILENO))
		return cli_usage_error(&verb_export, "%s is binary: name a file with -o",
				       request->format->name);
	return output_check(&output, inputs);
}

static struct error *write_export(const struct request *request, const char *input_path,
				  const struct report *report, report_pusher *push)
{
	struct atomic_file draft;

	if (request->format->needs_samples && !report_has_samples(report))
		return error_advise(
			error_create(ERROR_FORMAT,
				     "%s has no samples, so there are no stacks to export",
				     input_path),
			"Sampling needs perf (see `longpole doctor`), and a job that uses some "
			"CPU.");
	if (push)
		return push(&request->push, report);
	signal(SIGXFSZ, SIG_IGN); /* an error says more */
	return atomic_file_open(&draft, request->output_path)
		       ?: atomic_file_close(&draft, request->format->write(draft.out, report));
}

static void request_deinit(struct request *request)
{
	read_options_deinit(&request->reading);
}

int export_run(int argc, char **argv, report_pusher *push)
{
	AUTO(request_deinit) struct request request = { .output_path = "-" };
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request);

	if (error)
		return cli_finish(error);
	if (!request.format)
		return cli_finish(
			cli_usage_error(&verb_export, "export needs --format " FORMAT_NAMES));
	char *const *inputs = operands_of(argv);

	request.reading.allows_empty |= request.format->is_of_totals;
	request.reading.wants_only_totals = request.format->is_of_totals;
	error = request.push.url ? check_push(&request) : check_output(&request, inputs);
	if (!error && request.push.url && !push)
		return cli_finish(agent_hand_over(argc, argv));
	error = error ?: read_operand(&request.reading, &verb_export, argc, argv, &report);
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

const struct verb verb_export = {
	.name = "export",
	.summary = "write a recording in another tool's format",
	.help = "Usage: longpole export --format FORMAT [-o FILE | --push URL] [FILE|DIR...]\n"
		"\n"
		"Converts a recording (default longpole.data), or any file that `report` reads,\n"
		"to standard output or to FILE.\n"
		"\n"
		"  trace-json  processes, spans, counters and the critical path, as Trace Events\n"
		"  perfetto    the same, as Perfetto's protobuf\n"
		"  otlp        the same, as an OpenTelemetry trace in OTLP/JSON\n"
		"  pprof       sampled stacks of every event, with labels\n"
		"  folded      sampled stacks of the main event, for flame graphs\n"
		"  hgrm        fork latency in milliseconds, as an HdrHistogram percentile table\n"
		"  hlog        fork latency in microseconds, as an HdrHistogram V2 log\n"
		"  acrn-csv    CPU usage by VM of an ACRN trace, as acrnalyze.py writes it\n"
		"\n"
		"  --push URL            send otlp to a collector, or pprof to "
		"Pyroscope\n" PUSH_HELP "\n" READING_HELP "\n"
		"Example:\n"
		"  longpole export --format perfetto -o job.pftrace\n",
	.main = export_main,
};
