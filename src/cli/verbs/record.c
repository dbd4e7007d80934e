/* `longpole record`: sample the stacks of running processes, cgroups or the host. */
#include "capture/attach/follow.h"
#include "capture/sampling/sampling.h"
#include "cli/input/read.h"

struct request {
	struct attach_options attach;
	pid_list pids;
	name_list cgroups;
	bool wants_host;
	bool wants_waits;
	bool is_quiet;
};

static void request_deinit(struct request *request)
{
	vector_deinit(&request->pids);
	name_list_deinit(&request->cgroups);
}

static struct error *apply(struct request *request, int option)
{
	switch (option) {
	case 'p':
		return parse_pids(&verb_record, optarg, &request->pids);
	case 'G':
		return parse_cgroups(&verb_record, optarg, &request->cgroups);
	case 'd':
		return parse_time("-d", optarg, &request->attach.duration_ns);
	case 'F':
		return parse_sample_rate(&verb_record, optarg, &request->attach.sample_rate);
	case 'o':
		request->attach.output_path = optarg;
		break;
	default:
		request->wants_host |= option == 'a';
		request->wants_waits |= option == 'w';
		request->is_quiet |= option == 'q';
		break;
	}
	return NULL;
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "cgroup", required_argument, NULL, 'G' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "duration", required_argument, NULL, 'd' },
		{ "frequency", required_argument, NULL, 'F' },
		{ "waits", no_argument, NULL, 'w' },
		{ "output", required_argument, NULL, 'o' },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	struct error *error = NULL;

	for (int option; cli_next_option(&verb_record, argc, argv, "+:p:G:ad:F:wo:q", options,
					 &option, &error);)
		error = apply(request, option);
	if (error)
		return error;
	if (optind < argc)
		return cli_usage_error(&verb_record,
				       "record takes no command; `longpole run` does");
	if (!!request->pids.count + !!request->cgroups.count + request->wants_host != 1)
		return cli_usage_error(&verb_record, "record needs one of -p, -G and -a");
	if (request->wants_waits && request->wants_host)
		return cli_usage_error(&verb_record,
				       "--waits follows one job: name it with -p or -G");
	if (!request->attach.duration_ns)
		return cli_usage_error(&verb_record, "record needs a duration, as in -d 10s");
	request->attach.scope =
		(struct attach_scope){ request->pids.items, request->pids.count,
				       request->cgroups.items, request->cgroups.count };
	return NULL;
}

static int record_main(int argc, char **argv)
{
	AUTO(request_deinit)
	struct request request = { .attach = { .sample_rate = DEFAULT_SAMPLE_RATE,
					       .output_path = DEFAULT_RECORDING,
					       .warn = cli_warn } };
	struct destination destination;
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request);

	if (error)
		return cli_finish(error);
	cli_ignore_write_signals();
	error = (request.wants_waits ? follow_record : attach_record)(&request.attach,
								      &destination);
	if (!error && !request.is_quiet)
		error = read_back(&destination, &report);
	if (report)
		cli_print_summary(report, &destination, 0);
	report_destroy(report);
	destination_deinit(&destination);
	return cli_finish(error);
}

const struct verb verb_record = {
	.name = "record",
	.summary = "sample the stacks of running processes, cgroups or the host",
	.help = "Usage: longpole record (-p PIDS | -G CGROUPS | -a) -d DURATION [OPTION...]\n"
		"\n"
		"Samples what is running already, and prints a summary on standard error.\n"
		"\n"
		"  -p, --pid PIDS        these processes: all their threads, and later children\n"
		"  -G, --cgroup CGROUPS  these cgroups, by name or glob; needs privilege\n"
		"  -a, --all-cpus        the whole host; needs privilege\n"
		"  -d, --duration TIME   such as 500ms, 10s or 2m; Ctrl-C ends it early\n"
		"  -F, --frequency HZ    how often to sample (default 199)\n"
		"  -w, --waits           follow them as a job, and show what each waits for\n"
		"  -o, --output FILE     the recording (default longpole.data)\n"
		"  -q, --quiet           print no summary\n"
		"\n"
		"Example:\n"
		"  longpole record --waits -p \"$(pgrep -o make)\" -d 1s\n"
		"  longpole record -p \"$(pgrep -d, gunicorn)\" -d 10s\n",
	.main = record_main,
	.captures = true,
};
