/* `longpole stat`: count events for a command, processes, cgroups or the host. */
#include <errno.h>
#include <fcntl.h>

#include "base/io/atomic_file.h"
#include "capture/counting/counting.h"
#include "capture/counting/recording.h"
#include "capture/launch/command.h"
#include "cli/input/read.h"
#include "cli/supervise.h"
#include "output/tables/json.h"
#include "output/text/counters.h"
#include "output/text/sections.h"
#include "perf/count_events.h"

enum stat_action {
	STAT_COUNT,
	STAT_CHECK,
	STAT_LIST
};

struct stat_options {
	enum stat_action action;
	struct counting counting;
	bool wants_json;
	const char *separator;
	const char *output_path;

	/* What the request points to. */
	struct buffer events;
	pid_list pids;
	name_list cgroups;
};

enum {
	JSON = 256,
	CHECK,
	LIST
};

static struct error *apply(struct stat_options *options, int option)
{
	struct longpole_request *request = &options->counting.request;

	switch (option) {
	case 'p':
		return parse_pids(&verb_stat, optarg, &options->pids);
	case 'G':
		return parse_cgroups(&verb_stat, optarg, &options->cgroups);
	case 'd':
		return parse_time("-d", optarg, &request->duration_ns);
	case 'I':
		return parse_time("-I", optarg, &request->interval_ns);
	case 'e':
		request->events = cli_add_events(&options->events, optarg);
		break;
	case 'a':
		request->whole_host = true;
		break;
	case 'x':
		options->separator = strcmp(optarg, "\\t") ? optarg : "\t";
		break;
	case 'o':
		options->output_path = optarg;
		break;
	case JSON:
		options->wants_json = true;
		break;
	default:
		options->action = option == CHECK ? STAT_CHECK : STAT_LIST;
		break;
	}
	return NULL;
}

static struct error *check(const struct stat_options *options)
{
	const struct longpole_request *request = &options->counting.request;
	int target_kinds = !!request->pid_count + !!request->cgroup_count + request->whole_host;
	bool records_to_stdout = options->output_path && !strcmp(options->output_path, "-");

	if (options->wants_json + !!options->separator + records_to_stdout > 1)
		return cli_usage_error(&verb_stat,
				       "only one of --json, -x and -o - can have standard output");
	if (options->separator && !*options->separator)
		return cli_usage_error(&verb_stat, "-x needs a separator");
	if (options->action != STAT_COUNT &&
	    (target_kinds || options->counting.argv || options->separator || options->output_path))
		return cli_usage_error(&verb_stat, "--check and --list count nothing, so they take "
						   "no target, command, -x or -o");
	if (options->action == STAT_COUNT &&
	    (target_kinds > 1 || (!target_kinds && !options->counting.argv)))
		return cli_usage_error(&verb_stat, "stat needs a command, or one of -p, -G and -a");
	if (request->duration_ns && request->interval_ns > request->duration_ns)
		return error_advise(error_create(ERROR_USAGE,
						 "the interval, %s, is longer than the duration",
						 format_duration(request->interval_ns).text),
				    "A bare number is seconds: for milliseconds, write -I 100ms.");
	return cli_check_events(request->events);
}

/* `counting.argv` is set even on failure. */
static struct error *parse(struct stat_options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "pid", required_argument, NULL, 'p' },
		{ "cgroup", required_argument, NULL, 'G' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "duration", required_argument, NULL, 'd' },
		{ "interval", required_argument, NULL, 'I' },
		{ "field-separator", required_argument, NULL, 'x' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, JSON },
		{ "check", no_argument, NULL, CHECK },
		{ "list", no_argument, NULL, LIST },
		{ 0 },
	};
	struct longpole_request *request = &options->counting.request;
	struct error *error = NULL;

	*options = (struct stat_options){ .counting.request.size = sizeof(*request) };
	options->counting.argv = cli_command_in(argc, argv);
	for (int option; cli_next_option(&verb_stat, argc, argv, "+:e:p:G:ad:I:x:o:", long_options,
					 &option, &error);)
		error = apply(options, option);
	if (error)
		return error;
	options->counting.argv = optind < argc ? &argv[optind] : NULL;
	request->pids = options->pids.items;
	request->pid_count = options->pids.count;
	request->cgroups = (const char *const *)options->cgroups.items;
	request->cgroup_count = options->cgroups.count;
	return check(options);
}

struct session {
	struct stat_options options;
	FILE *out; /* a copy of standard output, which is itself left to the command */
	struct count_recording *recording; /* that -o asked for, or that --json is made from */
	gap_list gaps;
};

static struct error *report_of(struct longpole_counts *counts, const struct report **result)
{
	struct source *source = count_source_create(counts, "longpole");
	struct error *error = report_create(source, result);

	source_destroy(source);
	return error;
}

static struct error *start(void *context)
{
	struct session *session = context;
	const struct stat_options *options = &session->options;

	if (!options->output_path && !options->wants_json)
		return NULL;
	return count_recording_create(options->output_path, options->counting.argv, cli_warn,
				      &session->recording);
}

static bool prints_table(const struct stat_options *options)
{
	return !options->separator && !options->wants_json && !options->output_path;
}

/* Whether a program will read it, which the command's own output would trip up. */
static bool has_data_on_stdout(const struct stat_options *options)
{
	return options->separator || options->wants_json ||
	       (options->output_path && destination_is_stdout(options->output_path));
}

static struct error *print_result(struct session *session, struct longpole_counts *counts)
{
	const struct stat_options *options = &session->options;
	const struct longpole_request *request = &options->counting.request;
	struct printer printer = printer_for(session->out);
	const struct report *report;
	struct error *error = report_of(counts, &report);

	if (error)
		return error;
	if (options->separator)
		counters_write_separated(session->out, report,
					 (struct separated_layout){ options->separator,
								    request->interval_ns,
								    request->pid_count > 1 });
	else
		counters_write_table(&printer, report, &report->counters, request->interval_ns);
	report_destroy(report);
	return stream_flush(session->out, "standard output");
}

static struct error *take_result(void *context, struct longpole_counts *counts)
{
	struct session *session = context;
	struct error *error =
		session->recording ? count_recording_add(session->recording, counts) : NULL;
	const struct longpole_note *note;

	for (size_t i = 0; (note = longpole_counts_note(counts, i)); i++)
		gaps_add(&session->gaps, bytes_of(note->kind), note->count,
			 bytes_of(note->message));
	if (!error && (session->options.separator || prints_table(&session->options)))
		return print_result(session, counts);
	longpole_counts_free(counts);
	return error;
}

static struct error *print_json(const struct session *session)
{
	const struct report *report;
	struct error *error = read_back(count_recording_destination(session->recording), &report);

	if (error)
		return error;
	json_write_report(session->out, report);
	report_destroy(report);
	return NULL;
}

/* `status` is the command's, or UNKNOWN. */
static struct error *finish(struct session *session, int64_t status)
{
	const struct stat_options *options = &session->options;
	struct printer printer = printer_for(prints_table(options) ? session->out : stderr);
	struct error *error = NULL;

	if (session->recording)
		error = count_recording_finish(session->recording, status);
	if (!options->wants_json)
		section_gaps(&printer, &session->gaps);
	else if (!error)
		error = print_json(session);
	return error ?: stream_flush(session->out, "standard output");
}

static struct error *take_stdout(struct session *session)
{
	session->out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
	return session->out ? NULL : error_from_errno(errno, "cannot write standard output");
}

static int count_beside_command(void *context, struct job *job)
{
	struct session *session = context;
	struct counting *counting = &session->options.counting;
	struct error *error = command_check(counting->argv[0]);

	if (error)
		return cli_fail_to_execute(error);
	error = take_stdout(session) ?: counting_run(counting, job);
	if (!counting->has_started)
		return cli_fail_to_start(error);
	cli_ignore_write_signals();
	job_finish(job);
	if (job_has_run(job))
		error = error ?: finish(session, job->status);
	else if (session->recording)
		count_recording_discard(session->recording);
	cli_finish(error);
	return 0;
}

static int count(struct session *session)
{
	struct counting *counting = &session->options.counting;
	struct launch launch = { counting->argv, environ, has_data_on_stdout(&session->options) };

	counting->started = start;
	counting->result = take_result;
	counting->context = session;
	if (counting->argv)
		return cli_supervise(
			&(struct supervised){ launch, count_beside_command, .context = session });
	return cli_finish(take_stdout(session) ?: counting_run(counting, NULL) ?: finish(session, UNKNOWN));
}

static struct error *print_states(const struct stat_options *options)
{
	struct printer printer = printer_for(stdout);
	struct longpole_counts *counts;
	struct longpole_error cause;
	const struct report *report;
	int errnum =
		options->action == STAT_LIST
			? longpole_list_events(&counts, &cause)
			: longpole_check_events(options->counting.request.events, &counts, &cause);

	if (errnum)
		return error_from_library(errnum, &cause, NULL);
	struct error *error = report_of(counts, &report);

	if (error)
		return error;
	if (options->wants_json) {
		json_write_report(stdout, report);
	} else {
		counters_write_states(&printer, report);
		section_gaps(&printer, &report->gaps);
	}
	report_destroy(report);
	return cli_flush_stdout();
}

static void session_deinit(struct session *session)
{
	buffer_deinit(&session->options.events);
	vector_deinit(&session->options.pids);
	name_list_deinit(&session->options.cgroups);
	count_recording_destroy(session->recording);
	gaps_deinit(&session->gaps);
	if (session->out)
		fclose(session->out);
}

static int stat_main(int argc, char **argv)
{
	AUTO(session_deinit) struct session session = { 0 };
	struct error *error = parse(&session.options, argc, argv);

	if (!error && session.options.action != STAT_COUNT)
		return cli_finish(print_states(&session.options));
	if (error)
		return session.options.counting.argv ? cli_fail_to_start(error) : cli_finish(error);
	return count(&session);
}

const struct verb verb_stat = {
	.name = "stat",
	.summary = "count events for a command, processes, cgroups or the host",
	.help = "Usage: longpole stat [OPTION...] [-p PIDS | -G CGROUPS | -a] [-- COMMAND...]\n"
		"\n"
		"Counts events for COMMAND, or for the targets while COMMAND runs. Without one it\n"
		"goes on until -d is up, every target is gone, or it is interrupted. The\n"
		"default events are perf's.\n"
		"\n"
		"  -e, --event EVENTS         such as task-clock,{cycles,instructions}:u\n"
		"  -p, --pid PIDS             processes, with threads and later children\n"
		"  -G, --cgroup CGROUPS       names or globs; every event is counted for each\n"
		"  -a, --all-cpus             the whole host\n"
		"  -d, --duration DURATION    such as 500ms, 10s or 2m; a bare 5 is seconds\n"
		"  -I, --interval INTERVAL    give a result this often\n"
		"  --json                     print one JSON report at the end\n"
		"  -x, --field-separator SEP  print fields in the order of `perf stat -x`\n"
		"  -o, --output FILE          save a recording, in place of the table\n"
		"  --check                    only say whether EVENTS are valid and work here\n"
		"  --list                     say that of every known event\n"
		"\n"
		"With a COMMAND it ends as `longpole run` does. Under --json, -x and -o -, the\n"
		"COMMAND's standard output goes to standard error.\n"
		"\n"
		"Example:\n"
		"  longpole stat -G 'system.slice/docker-*' -e task-clock,page-faults -d 10s\n",
	.main = stat_main,
	.captures = true,
};
