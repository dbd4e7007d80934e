/* The first executable: the list of verbs, and the choice of one. */
#include "capture/launch/command.h"
#include "capture/machine/seccomp_check.h"
#include "cli/cli.h"
#include "cli/suggest.h"
#include "output/tables/json.h"
#include "store/format.h"

static const struct verb *const verbs[] = {
	&verb_run,    &verb_span, &verb_stat,	   &verb_record, &verb_report,
	&verb_whatif, &verb_why,  &verb_export,	   &verb_diff,	 &verb_doctor,
	&verb_agent,  &verb_vms,  &verb_acrnalyze, &verb_booted, &verb_forks,
};

static void print_help(FILE *out)
{
	fputs("longpole tells you what a job was really waiting on.\n\n"
	      "Usage: longpole VERB [OPTION...]\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(out, "  %-9s %s\n", verbs[i]->name, verbs[i]->summary);
	fputs("\nEach verb has a --help. To start:\n  longpole run -- make -j8\n", out);
}

static void print_version(void)
{
	printf("longpole %s (recording format %d)\n"
	       "JSON report schema %d\n",
	       LONGPOLE_VERSION, FORMAT_VERSION, JSON_REPORT_SCHEMA);
}

static const struct verb *verb_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(name, verbs[i]->name))
			return verbs[i];
	return NULL;
}

static struct error *unknown_verb(char **words)
{
	struct error *error = error_create(ERROR_USAGE, "there is no verb %s", words[0]);
	struct suggestion meant = { bytes_of(words[0]) };

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		suggestion_offer(&meant, verbs[i]->name);
	suggestion_offer(&meant, "--help");
	suggestion_offer(&meant, "--version");
	if (meant.name && strcmp(words[0], "--") != 0)
		return error_advise(error, "Did you mean `longpole %s`?", meant.name);
	const char *command = strcmp(words[0], "--") ? words[0] : words[1];
	struct error *failure = command ? command_check(command) : NULL;
	bool is_command = command && !failure;

	error_destroy(failure);
	return is_command ? error_advise(error, "Did you mean `longpole run -- %s ...`?", command)
			  : error_advise(error, "See `longpole --help`.");
}

int main(int argc, char **argv)
{
	cli_prepare_streams();
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	const struct verb *verb = verb_named(argv[1]);
	bool wants_help = text_is_one_of(bytes_of(argv[1]), "--help -h help");

	if (verb && verb->captures)
		seccomp_check_calls();
	if (verb)
		return verb->main(argc - 1, argv + 1);
	if (!strcmp(argv[1], "--version"))
		print_version();
	else if (!wants_help)
		return cli_finish(unknown_verb(argv + 1));
	else if (argc > 2 && verb_named(argv[2]))
		verb_print_help(verb_named(argv[2]));
	else
		print_help(stdout);
	return cli_finish(cli_flush_stdout());
}
