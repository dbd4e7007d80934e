/* `longpole whatif`: predict the wall time of a recorded job after a change. */
#include <math.h>

#include "base/text.h"
#include "cli/input/read.h"
#include "output/answers/whatif.h"

struct request {
	struct question question;
	bool wants_json;
};

static void request_deinit(struct request *request)
{
	vector_for_each(speedup, &request->question.speedups)
		free(speedup->name);
	vector_deinit(&request->question.speedups);
}

static struct error *parse_count(const char *flag, int64_t *result)
{
	*result = text_to_number(bytes_of(optarg));
	if (*result >= 1 && *result <= MOST_CORES)
		return NULL;
	return cli_usage_error(&verb_whatif, "%s takes a whole number from 1 to %s, not \"%s\"",
			       flag, format_count(MOST_CORES).text, optarg);
}

/* The name may have a "=" of its own. */
static struct error *parse_faster(struct question *question)
{
	const char *equals = strrchr(optarg, '=');
	char *end = NULL;
	double factor = equals ? strtod(equals + 1, &end) : 0;

	if (!equals || equals == optarg || (*end && strcmp(end, "x") != 0) || !isfinite(factor) ||
	    factor < 0.001)
		return cli_usage_error(&verb_whatif,
				       "--faster takes a name and a factor of at least 0.001, as "
				       "in cc1=2 or cc1=1.5, not \"%s\"",
				       optarg);
	vector_push(&question->speedups,
		    (struct speedup){ xasprintf("%.*s", (int)(equals - optarg), optarg), factor });
	return NULL;
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		JOBS = 'j',
		CORES = 256,
		FORKS,
		FASTER,
		WITHOUT,
		JSON
	};
	static const struct option options[] = {
		{ "jobs", required_argument, NULL, JOBS },
		{ "cores", required_argument, NULL, CORES },
		{ "forks", required_argument, NULL, FORKS },
		{ "faster", required_argument, NULL, FASTER },
		{ "without", required_argument, NULL, WITHOUT },
		{ "json", no_argument, NULL, JSON },
		{ 0 },
	};
	struct question *question = &request->question;
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_whatif, argc, argv, ":j:", options, &option, &error);) {
		if (option == JOBS)
			error = parse_count("--jobs", &question->jobs);
		else if (option == CORES)
			error = parse_count("--cores", &question->cores);
		else if (option == FORKS)
			error = parse_count("--forks", &question->forks);
		else if (option == FASTER)
			error = parse_faster(question);
		else if (option == WITHOUT)
			vector_push(&question->speedups,
				    (struct speedup){ xstrdup(optarg), INFINITY });
		else
			request->wants_json = true;
	}
	return error;
}

static struct error *answer(const struct report *report, const struct request *request)
{
	AUTO(prediction_deinit) struct prediction prediction;
	struct printer printer = printer_for(stdout);
	struct error *error = prediction_init(&prediction, report, &request->question);

	if (error)
		return error;
	if (request->wants_json)
		whatif_write_json(stdout, report, &prediction);
	else
		whatif_write_text(&printer, report, &prediction);
	return cli_flush_stdout();
}

static int whatif_main(int argc, char **argv)
{
	AUTO(request_deinit) struct request request = { 0 };
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request) ?: read_job(&verb_whatif, argc, argv, &report) ?: answer(report, &request);

	report_destroy(report);
	return cli_finish(error);
}

const struct verb verb_whatif = {
	.name = "whatif",
	.summary = "predict a job's wall time with more cores, or with a faster step",
	.help = "Usage: longpole whatif [--jobs N] [--cores N] [--forks N]\n"
		"                       [--faster NAME=FACTOR]... [--without NAME]...\n"
		"                       [--json] [FILE]\n"
		"\n"
		"Replays a recording (default longpole.data) with a change, and prints the wall\n"
		"time to expect, its range, and what was assumed. What is not named stays as\n"
		"recorded. With no change, it prints the wall time by number of cores, and the\n"
		"steps with most to gain.\n"
		"\n"
		"  -j, --jobs N          the job slots of make, ninja, cargo, go or xargs\n"
		"  --cores N             the machine's cores\n"
		"  --forks N             Ansible's forks\n"
		"  --faster NAME=FACTOR  with a factor of 2, these steps take half their time\n"
		"  --without NAME        these steps take no time\n"
		"  --json                the answer as one JSON object\n"
		"\n"
		"A NAME is a label, a command, a task, or a file that a step wrote, as the report\n"
		"shows it. It may be a glob.\n"
		"\n"
		"Examples:\n"
		"  longpole whatif --cores 16 --jobs 16\n"
		"  longpole whatif --faster cc1=2 --without 'test_*'\n",
	.main = whatif_main,
};
