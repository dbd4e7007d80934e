/* `longpole doctor`: say which capture sources work here, and how to fix the others. */
#include "capture/recorder.h"
#include "cli/cli.h"

#define NAME_WIDTH 7
#define VERDICT_WIDTH 13

static void write_source(struct printer *printer, int index, const struct error *failure)
{
	static const char *const gives[CAPTURE_SOURCE_COUNT] = {
		"argv, fork times, exit status and usage of each dynamically linked program",
		"totals, orphans, reasons for waits, and programs that hide from the probe",
		"every fork, exec and exit, stacks, and exact times on and off the CPU",
		"every argv and exit, even through sudo, and what ended each wait",
		"every process, if --capture names it: it disables setuid and debuggers",
	};

	print_left(printer, STYLE_BOLD, NAME_WIDTH, bytes_of(capture_source_name(index)));
	print_left(printer, failure ? STYLE_RED : STYLE_GREEN, VERDICT_WIDTH,
		   bytes_of(failure ? "unavailable" : "works"));
	print_paragraph(printer, STYLE_PLAIN, "%s %s.", failure ? "Would give" : "Gives",
			gives[index]);
	if (!failure)
		return;
	printer_move_to(printer, NAME_WIDTH);
	print_left(printer, STYLE_FAINT, VERDICT_WIDTH, bytes_of("cause"));
	print_paragraph(printer, STYLE_PLAIN, "%s", failure->message);
	if (!failure->remedy)
		return;
	printer_move_to(printer, NAME_WIDTH);
	print_left(printer, STYLE_FAINT, VERDICT_WIDTH, bytes_of("remedy"));
	print_paragraph(printer, STYLE_BOLD, "%s", failure->remedy);
}

static int doctor_main(int argc, char **argv)
{
	struct error *failures[CAPTURE_SOURCE_COUNT];
	struct printer printer = printer_for(stdout);
	struct error *error = cli_expect_nothing(&verb_doctor, argc, argv);
	int working = 0;

	if (error)
		return cli_finish(error);
	recorder_try_sources(failures);
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		write_source(&printer, i, failures[i]);
		working += !failures[i];
		error_destroy(failures[i]);
	}
	printer_end_line(&printer);
	print_paragraph(
		&printer, STYLE_PLAIN, "%s",
		working == CAPTURE_SOURCE_COUNT ? "Every source works here."
		: working
			? "`longpole run` works with the rest, and its summary says what it missed."
			: "`longpole run` can give only the totals of a job here.");
	return cli_finish(cli_flush_stdout());
}

const struct verb verb_doctor = {
	.name = "doctor",
	.summary = "say which capture sources work here, and how to fix the others",
	.help = "Usage: longpole doctor\n"
		"\n"
		"Tries each capture source as `longpole run` would, as the present user.\n"
		"\n"
		"Example:\n"
		"  longpole doctor\n",
	.main = doctor_main,
	.captures = true,
};
