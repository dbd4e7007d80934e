/* The program that `longpole run --remote` sends to each host. See docs/internals/remote.md. */
#include <stdio.h>
#include <unistd.h>

#include "remote/install.h"
#include "remote/run.h"

#define EXIT_USAGE 2

static int say_outcome(struct error *error)
{
	int code = error ? EXIT_FAILURE : EXIT_SUCCESS;

	printf("longpole-remote %s%s\n", error ? "failed: " : "ok", error ? error->message : "");
	error_destroy(error);
	return code;
}

static int check(void)
{
	struct error *error = run_check();
	int code = error ? EXIT_FAILURE : EXIT_SUCCESS;

	error_destroy(error);
	return code;
}

int main(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "";
	struct run run;

	if (!strcmp(verb, "run") && run_parse(argv + 2, &run))
		_exit(run_command(&run)); /* nothing more may print, or take time */
	if (!strcmp(verb, "install") && argc == 2)
		return say_outcome(run_check() ?: install());
	if (!strcmp(verb, "check") && argc == 2)
		return check();
	fputs("Usage: longpole-remote install\n"
	      "       longpole-remote check\n"
	      "       longpole-remote run TOKEN [--private] [--no-stacks] [--argv MODE] -- "
	      "COMMAND...\n"
	      "\n"
	      "`longpole run --remote` runs this on each host.\n",
	      stderr);
	return EXIT_USAGE;
}
