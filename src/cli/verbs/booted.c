/* `longpole booted`: mark the end of the start-up of the job that it is in. */
#include "capture/sources/spans/sender.h"
#include "cli/cli.h"

static int booted_main(int argc, char **argv)
{
	struct error *error = cli_expect_nothing(&verb_booted, argc, argv);

	if (!error)
		send_parent_booted();
	return cli_finish(error);
}

const struct verb verb_booted = {
	.name = "booted",
	.summary = "from inside a job: mark the end of its start-up",
	.help = "Usage: longpole booted\n"
		"\n"
		"Marks the process that runs it as the parent in the fork statistics, and this\n"
		"moment as the end of its boot. Outside a recording it does nothing.\n"
		"\n"
		"Example:\n"
		"  longpole run -- sh -c '. ./setup.sh; longpole booted; ./work.sh'\n",
	.main = booted_main,
};
