/* `longpole why`: show the chain of steps that held one back. */
#include "output/answers/why.h"

#include "analysis/steps/selection.h"
#include "cli/input/read.h"

static struct error *parse(int argc, char **argv, const char **name, bool *wants_json)
{
	static const struct option options[] = { { "json", no_argument, NULL, 256 }, { 0 } };
	struct error *error = NULL;

	for (int option; cli_next_option(&verb_why, argc, argv, ":", options, &option, &error);)
		*wants_json = true;
	if (error || optind == argc)
		return error
			       ?: cli_usage_error(&verb_why,
						  "name a step, a command, a task or a file");
	*name = argv[optind++];
	return NULL;
}

static struct error *answer(const struct report *report, const char *name, bool wants_json)
{
	AUTO(selection_deinit) struct selection selection;
	struct printer printer = printer_for(stdout);
	struct error *error = selection_init(&selection, report, name);
	struct why why;

	if (error)
		return error;
	why.step = selection_step(&selection, report, &why.match_count);
	if (why.step == NO_ID)
		return error_advise(
			error_create(ERROR_FORMAT,
				     "\"%s\" is not a step of the job, nor a part of one", name),
			"`longpole report --csv steps` lists them.");
	why.chain = chain_before(&report->of_job->steps, why.step);
	why.remote = step_remote_share(report, why.step);
	if (wants_json)
		why_write_json(stdout, report, &why);
	else
		why_write_text(&printer, report, &why);
	vector_deinit(&why.chain);
	return cli_flush_stdout();
}

static int why_main(int argc, char **argv)
{
	const struct report *report = NULL;
	const char *name = "";
	bool wants_json = false;
	struct error *error = parse(argc, argv, &name, &wants_json) ?: read_job(&verb_why, argc, argv, &report) ?: answer(report, name, wants_json);

	report_destroy(report);
	return cli_finish(error);
}

const struct verb verb_why = {
	.name = "why",
	.summary = "show what a step waited for before it could start",
	.help = "Usage: longpole why NAME [--json] [FILE]\n"
		"\n"
		"Says when a step of a recording (default longpole.data) was ready and what it\n"
		"then waited for, and lists the steps that held it back, latest first.\n"
		"\n"
		"  --json  the answer as one JSON object\n"
		"\n"
		"A NAME is a label, a command, a task, or a file that a step wrote, as the report\n"
		"shows it. It may be a glob. Of several steps, the last to end is shown.\n"
		"\n"
		"Example:\n"
		"  longpole why bin/app\n",
	.main = why_main,
};
