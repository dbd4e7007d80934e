/* What the verbs share. Only this folder prints diagnostics or decides how the program ends. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "analysis/report.h"
#include "output/text/printer.h"

#define DEFAULT_RECORDING "longpole.data"

enum {
	EXIT_USAGE = 2,
	EXIT_OVER_LIMIT = 3,
	EXIT_CANNOT_START = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127
};

struct verb {
	const char *name;
	const char *summary;
	const char *help;
	/* `argv[0]` is the verb. Returns the exit code. */
	int (*main)(int argc, char **argv);
	void (*print_more_help)(void); /* NULL unless `help` is only its start */
	bool captures; /* and so makes calls that a seccomp filter may kill it for */
};

extern const struct verb verb_run, verb_span, verb_stat, verb_record, verb_report, verb_export,
	verb_whatif, verb_why, verb_diff, verb_doctor, verb_booted, verb_forks;
extern const struct verb verb_agent, verb_vms, verb_acrnalyze;

void verb_print_help(const struct verb *verb);

/* The first thing that main() does. */
void cli_prepare_streams(void);

void cli_warn(const struct error *warning);
void cli_warn_and_destroy(struct error *warning);
/* Prints and destroys `error`, if any, and returns the exit code of a verb that ends with it. */
int cli_finish(struct error *error);
/* The same, for verbs that run a command: the error is ours, or is why it cannot be executed. */
int cli_fail_to_start(struct error *error);
int cli_fail_to_execute(struct error *error);
/* So that whatever becomes of our output, we end as the command did. */
void cli_ignore_write_signals(void);
/* Returns only if the command exited, or if its signal cannot kill us, as when we are pid 1. */
int cli_end_like(int status);

/*
 * getopt_long(), which also answers --help and exits. `short_options` must start with ":", or with
 * "+:" to stop at the first operand. False at the end of the options, or if `*error` is set.
 */
bool cli_next_option(const struct verb *verb, int argc, char **argv, const char *short_options,
		     const struct option *options, int *option, struct error **error);
MUST_USE struct error *cli_usage_error(const struct verb *verb, const char *format, ...)
	PRINTF_LIKE(2, 3);
/* What follows "--", or NULL. It can be told even if the options are wrong. */
char **cli_command_in(int argc, char **argv);
/* For verbs that take nothing at all. */
MUST_USE struct error *cli_expect_nothing(const struct verb *verb, int argc, char **argv);

MUST_USE struct error *cli_parse_top(const struct verb *verb, const char *text, int *top);

/* For -e, which may be given several times. Returns the whole list so far. */
const char *cli_add_events(struct buffer *list, const char *more);
/* `events` may be NULL. */
MUST_USE struct error *cli_check_events(const char *events);

/* Reports a write that failed at any point. */
MUST_USE struct error *cli_flush_stdout(void);

/* 0 if it is no terminal, or does not say. */
int terminal_columns(int fd);

/* Colour is on only for a terminal, and never with NO_COLOR set or TERM=dumb. */
struct printer printer_for(FILE *out);

struct destination;

/* The summary that follows a new recording, on standard error. It leaves room for more lines. */
void cli_print_summary(const struct report *report, const struct destination *destination,
		       int lines_after);
