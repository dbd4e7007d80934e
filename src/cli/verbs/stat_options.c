#include "cli/verbs/stat_options.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"

void stat_options_deinit(struct stat_options *options)
{
	buffer_deinit(&options->events);
	vector_deinit(&options->pids);
	name_list_deinit(&options->cgroups);
}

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

struct error *stat_options_parse(struct stat_options *options, int argc, char **argv)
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
