/* `longpole run`: run a command, and explain where its time went. */
#include <errno.h>

#include "base/text.h"
#include "capture/attach/daemon_search.h"
#include "capture/launch/command.h"
#include "capture/recorder.h"
#include "capture/remote/deployment.h"
#include "capture/sampling/sampling.h"
#include "cli/input/read.h"
#include "cli/output_file.h"
#include "cli/supervise.h"
#include "output/html/html.h"

struct run {
	struct recorder_options recorder;
	char *const *argv;
	struct buffer events;
	const char *html_path;
	const char *argv_mode;	   /* as it was given, or NULL */
	VECTOR(const char *) also; /* pids and names */
	struct user *user;
	bool is_quiet;
	bool is_remote;
};

static struct error *parse_capture(const char *list, int *sources)
{
	*sources = 0;
	if (!strcmp(list, "auto"))
		return NULL;
	for (const char *end;; list = end + 1) {
		end = strchrnul(list, ',');
		struct bytes name = { list, (size_t)(end - list) };
		int index = 0;

		while (index < CAPTURE_SOURCE_COUNT &&
		       !text_equals(name, capture_source_name(index)))
			index++;
		if (index == CAPTURE_SOURCE_COUNT)
			return cli_usage_error(
				&verb_run,
				"cannot capture with \"%.*s\": --capture takes auto, "
				"or a list of probe, proc, perf, bpf and ptrace",
				(int)name.size, name.data);
		*sources |= 1 << index;
		if (!*end)
			return NULL;
	}
}

static struct error *parse_argv_policy(const char *name, struct run *run)
{
	run->argv_mode = name;
	if (argv_policy_parse(name, &run->recorder.argv_policy))
		return NULL;
	return cli_usage_error(&verb_run, "--argv takes masked, full or none, not \"%s\"", name);
}

static struct error *parse(int argc, char **argv, struct run *run)
{
	enum {
		CAPTURE = 256,
		ALSO,
		ARGV,
		HTML,
		NO_STACKS,
		REMOTE,
		USER
	};
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "html", required_argument, NULL, HTML },
		{ "event", required_argument, NULL, 'e' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "capture", required_argument, NULL, CAPTURE },
		{ "argv", required_argument, NULL, ARGV },
		{ "no-stacks", no_argument, NULL, NO_STACKS },
		{ "frequency", required_argument, NULL, 'F' },
		{ "remote", no_argument, NULL, REMOTE },
		{ "also", required_argument, NULL, ALSO },
		{ "user", required_argument, NULL, USER },
		{ 0 },
	};
	const char *output_path = NULL, *user_name = NULL;
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_run, argc, argv, "+:o:e:F:q", options, &option, &error);) {
		if (option == 'o')
			output_path = optarg;
		else if (option == HTML)
			run->html_path = optarg;
		else if (option == 'e')
			run->recorder.events = cli_add_events(&run->events, optarg);
		else if (option == 'F')
			error = parse_sample_rate(&verb_run, optarg, &run->recorder.sample_rate);
		else if (option == NO_STACKS)
			run->recorder.sample_rate = 0;
		else if (option == 'q')
			run->is_quiet = true;
		else if (option == CAPTURE)
			error = parse_capture(optarg, &run->recorder.sources);
		else if (option == REMOTE)
			run->is_remote = true;
		else if (option == ALSO)
			vector_push(&run->also, optarg);
		else if (option == USER)
			user_name = optarg;
		else if (option == ARGV)
			error = parse_argv_policy(optarg, run);
	}
	run->argv = argv + optind;
	run->recorder.output_path = output_path ?: DEFAULT_RECORDING;
	run->recorder.is_output_pending = !output_path;
	if (!error && optind == argc)
		error = cli_usage_error(&verb_run,
					"run needs a command, as in `longpole run -- make`");
	if (!error && user_name)
		error = user_create(user_name, &run->user);
	run->recorder.user = run->user;
	return error ?: cli_check_events(run->recorder.events);
}

/* Returns the exit code of a run that cannot start, or 0. */
static int check_paths(const struct run *run)
{
	struct error *error =
		run->html_path ? html_file_check_for_job(run->html_path, run->recorder.output_path)
			       : NULL;

	if (error)
		return cli_fail_to_start(error);
	error = command_check(run->argv[0]);
	return error ? cli_fail_to_execute(error) : 0;
}

/* In the one line that the summary left for it. */
static void announce_page(const char *path)
{
	struct printer printer = printer_for(stderr);
	AUTO(buffer_deinit) struct buffer name = { 0 };

	append_end(&name, bytes_of(path),
		   STANDARD_WIDTH - (int)strlen("Wrote . Open it in a browser."));
	print_paragraph(&printer, STYLE_FAINT, "Wrote %s. Open it in a browser.",
			buffer_string(&name));
}

static struct error *present(const struct run *run, const struct recorder_outcome *outcome)
{
	const struct report *report;

	if (!outcome->is_whole && run->html_path)
		return error_create(ERROR_SYSTEM, "did not write %s, as the recording is not whole",
				    run->html_path);
	if (!outcome->is_whole || (run->is_quiet && !run->html_path))
		return NULL;
	if (!user_become(run->user))
		return error_from_errno(errno, "cannot give up root to write the report");
	struct error *error = read_back(&outcome->destination, &report);

	if (error)
		return error;
	if (!run->is_quiet)
		cli_print_summary(report, &outcome->destination, run->html_path ? 1 : 0);
	/* Checked again, since the job may have put anything there. */
	if (run->html_path)
		error = html_file_check_for_job(run->html_path, outcome->destination.path)
				?: output_file_write(run->html_path, html_write, report);
	if (!error && run->html_path && !run->is_quiet)
		announce_page(run->html_path);
	report_destroy(report);
	return error;
}

static void run_deinit(struct run *run)
{
	buffer_deinit(&run->events);
	vector_deinit(&run->also);
	vector_deinit(&run->recorder.daemons);
	deployment_destroy(run->recorder.deployment);
	user_destroy(run->user);
}

static int record(void *context, struct job *job)
{
	const struct run *run = context;
	struct recorder_outcome outcome;

	user_enter(run->user);
	int refusal = check_paths(run);

	user_leave(run->user);
	if (refusal)
		return refusal;
	struct error *error = recorder_run(&run->recorder, job, &outcome);

	if (outcome.has_started) {
		cli_ignore_write_signals();
		job_finish(job);
		cli_finish(error ?: present(run, &outcome));
	} else if (outcome.is_refused) {
		refusal = cli_fail_to_start(error);
	} else {
		cli_warn_and_destroy(error_advise(error, "The job runs unrecorded."));
	}
	destination_deinit(&outcome.destination);
	return refusal;
}

static void salvage(void *context)
{
	const struct run *run = context;

	if (run->recorder.is_output_pending && user_become(run->user))
		destination_recover(run->recorder.output_path);
}

static struct error *deploy(struct run *run)
{
	struct recorder_options *recorder = &run->recorder;
	AUTO_FREE char *options = xasprintf("--argv %s%s", run->argv_mode ?: "masked",
					    recorder->sample_rate ? "" : " --no-stacks");

	return deployment_create(options, run->user, &recorder->deployment);
}

static struct error *find_daemons(struct run *run)
{
	struct error *error = NULL;

	if (run->also.count && run->recorder.sources && !(run->recorder.sources & CAPTURE_PROC))
		return cli_usage_error(&verb_run, "--also needs proc in the list of --capture");
	vector_for_each(wanted, &run->also)
		error = error
				?: daemon_search(*wanted, run->user, cli_warn,
						 &run->recorder.daemons);
	return error;
}

static int run_main(int argc, char **argv)
{
	AUTO(run_deinit)
	struct run run = { .recorder = { .sample_rate = DEFAULT_SAMPLE_RATE, .warn = cli_warn } };
	struct error *error = parse(argc, argv, &run) ?: find_daemons(&run);

	if (!error && run.is_remote)
		error = deploy(&run);
	if (error)
		return cli_fail_to_start(error);
	struct launch launch = {
		.argv = run.argv,
		.envp = environ,
		.stdout_to_stderr = destination_is_stdout(run.recorder.output_path),
		.user = run.user,
		.is_traced = run.recorder.sources & CAPTURE_PTRACE,
	};

	return cli_supervise(&(struct supervised){ launch, record, salvage, &run });
}

const struct verb verb_run = {
	.name = "run",
	.summary = "run a command, and explain where its time went",
	.help = "Usage: longpole run [OPTION...] -- COMMAND...\n"
		"\n"
		"Runs COMMAND, records it, and prints a summary on standard error.\n"
		"\n"
		"  -o, --output FILE  the recording (default longpole.data); an existing one\n"
		"                     becomes FILE.old\n"
		"  --html FILE        also write the report as a page, which works offline\n"
		"  -e, --event EVENTS count these for the whole job, as `longpole stat` does\n"
		"  -F, --frequency HZ sample stacks this often (default 199)\n"
		"  --no-stacks        take no samples\n"
		"  -q, --quiet        print no summary\n"
		"  --capture LIST     auto (the default) uses every source that works here;\n"
		"                     a list of probe, proc, perf, bpf and ptrace uses those.\n"
		"                     ptrace sees every process without privilege, but disables\n"
		"                     setuid programs and debuggers, so auto leaves it out\n"
		"  --also PID|NAME    also record this running process of yours, and what it\n"
		"                     starts: a daemon that works for the job, such as sccache,\n"
		"                     gradle or bazel. May be repeated\n"
		"  --remote           also record the commands that Ansible runs over ssh. A\n"
		"                     helper is copied to each host, and removed at the end\n"
		"  --user NAME        under sudo: record as root, but run COMMAND as this user,\n"
		"                     who also owns the files\n"
		"  --argv MODE        masked (the default) hides secrets in arguments; full\n"
		"                     keeps them; none keeps only program names\n"
		"\n"
		"It ends as COMMAND did, or with 125 if it failed before COMMAND started, 126 if\n"
		"COMMAND cannot be run and 127 if it was not found.\n"
		"\n"
		"Example:\n"
		"  longpole run -- make -j8\n",
	.main = run_main,
	.captures = true,
};
