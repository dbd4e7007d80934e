/* The options of `longpole agent`. */
#include "agent/metrics/server.h"
#include "cli/output_file.h"
#include "cli/verbs/agent.h"

#define DEFAULT_RATE 99
/* They need no hardware counter, so cycles are left free for sampling. */
#define EVENTS_BESIDE_SAMPLES "task-clock,context-switches,page-faults"

enum {
	FOLDER = 256,
	MODE,
	INTERVAL,
	DURATION,
	MAX_SIZE,
	MAX_AGE,
	KEEP_KALLSYMS,
	LISTEN,
	TEXTFILE
};

void agent_options_deinit(struct agent_options *options)
{
	buffer_deinit(&options->events);
	vector_deinit(&options->pids);
	name_list_deinit(&options->cgroups);
}

static struct error *parse_mode(const char *text, bool *only_counts)
{
	*only_counts = !strcmp(text, "stat");
	if (*only_counts || !strcmp(text, "record"))
		return NULL;
	return cli_usage_error(&verb_agent, "--mode takes record or stat, not \"%s\"", text);
}

static struct error *parse_max_size(const char *text, int64_t *size)
{
	*size = parse_size(bytes_of(text));
	if (*size > 0)
		return NULL;
	return cli_usage_error(&verb_agent,
			       "--max-size takes a size such as 500M or 2G, not \"%s\"", text);
}

static struct error *apply(struct agent_options *options, int option)
{
	struct agent_plan *plan = &options->plan;

	switch (option) {
	case 'p':
		return parse_pids(&verb_agent, optarg, &options->pids);
	case 'G':
		return parse_cgroups(&verb_agent, optarg, &options->cgroups);
	case 'F':
		return parse_sample_rate(&verb_agent, optarg, &plan->sample_rate);
	case MODE:
		return parse_mode(optarg, &options->only_counts);
	case INTERVAL:
		return parse_time("--interval", optarg, &plan->interval_ns);
	case DURATION:
		plan->duration_ns = AGENT_FOREVER;
		return strcmp(optarg, "forever")
			       ? parse_time("--duration", optarg, &plan->duration_ns)
			       : NULL;
	case MAX_SIZE:
		return parse_max_size(optarg, &plan->limits.size);
	case MAX_AGE:
		return parse_time("--max-age", optarg, &plan->limits.age_ns);
	case LISTEN:
		plan->listen_address = optarg;
		return server_check_address(optarg);
	case 'a':
		options->wants_host = true;
		return NULL;
	case 'e':
		plan->events = cli_add_events(&options->events, optarg);
		return NULL;
	case FOLDER:
		plan->folder = optarg;
		return NULL;
	case KEEP_KALLSYMS:
		plan->keeps_kallsyms = true;
		return NULL;
	case TEXTFILE:
		plan->textfile = optarg;
		return NULL;
	default:
		return push_options_apply(&options->push, option);
	}
}

static struct error *complete(struct agent_options *options)
{
	struct agent_plan *plan = &options->plan;

	if (!plan->folder || !*plan->folder)
		return cli_usage_error(&verb_agent,
				       "agent needs a folder for its windows: --dir DIR");
	if (!!options->pids.count + !!options->cgroups.count + options->wants_host > 1)
		return cli_usage_error(&verb_agent, "agent takes only one of -p, -G and -a");
	if (options->only_counts && (plan->sample_rate || options->push.url))
		return cli_usage_error(&verb_agent,
				       "--mode stat samples no stacks, so it takes no %s",
				       plan->sample_rate ? "-F" : "--push");
	if (!options->only_counts) {
		plan->sample_rate = plan->sample_rate ?: DEFAULT_RATE;
		plan->events = plan->events ?: EVENTS_BESIDE_SAMPLES;
	}
	plan->scope = (struct attach_scope){ options->pids.items, options->pids.count,
					     options->cgroups.items, options->cgroups.count };
	plan->push = options->push.url ? &options->push : NULL;
	struct output_file textfile = { plan->textfile, "--textfile", "metrics",
					.may_replace_text = true };
	struct error *error = plan->textfile ? output_file_guard(&textfile, NULL) : NULL;

	error = error ?: push_options_finish(&options->push, &verb_agent);
	return error ?: cli_check_events(plan->events);
}

struct error *agent_options_parse(struct agent_options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "dir", required_argument, NULL, FOLDER },
		{ "mode", required_argument, NULL, MODE },
		{ "interval", required_argument, NULL, INTERVAL },
		{ "duration", required_argument, NULL, DURATION },
		{ "pid", required_argument, NULL, 'p' },
		{ "cgroup", required_argument, NULL, 'G' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "event", required_argument, NULL, 'e' },
		{ "frequency", required_argument, NULL, 'F' },
		{ "max-size", required_argument, NULL, MAX_SIZE },
		{ "max-age", required_argument, NULL, MAX_AGE },
		{ "keep-kallsyms", no_argument, NULL, KEEP_KALLSYMS },
		{ "listen", required_argument, NULL, LISTEN },
		{ "textfile", required_argument, NULL, TEXTFILE },
		PUSH_OPTIONS,
		{ 0 },
	};
	struct error *error = NULL;

	*options = (struct agent_options){ { .limits = { 1024 * MIB, 7 * (86400 * SECOND) },
					     .interval_ns = 120 * SECOND,
					     .duration_ns = 10 * SECOND,
					     .argv = cli_command_in(argc, argv) } };
	for (int option; cli_next_option(&verb_agent, argc, argv, "+:p:G:ae:F:", long_options,
					 &option, &error);)
		error = apply(options, option);
	/* A stray word, as from a glob that the shell expanded, must not be run. */
	if (!error && optind < argc && options->plan.argv != &argv[optind])
		error = cli_usage_error(
			&verb_agent,
			"agent does not know what to do with \"%s\"; a command goes after --",
			argv[optind]);
	return error ?: complete(options);
}
