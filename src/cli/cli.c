#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/io/atomic_file.h"
#include "base/text.h"
#include "capture/destination/destination.h"
#include "capture/launch/descriptors.h"
#include "capture/launch/supervisor.h"
#include "cli/suggest.h"
#include "output/text/screen.h"
#include "perf/count_events.h"

void cli_prepare_streams(void)
{
	descriptors_fill_standard();
	/* So that a summary reaches the terminal in one piece. */
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
}

static void print_diagnostic(const char *prefix, const struct error *error)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	buffer_append_string(&text, prefix);
	text_append_printable(&text, bytes_of(error->message));
	if (error->remedy) {
		buffer_append_string(&text, "\n  ");
		text_append_printable(&text, bytes_of(error->remedy));
	}
	fprintf(stderr, "%s\n", buffer_string(&text));
	fflush(stderr);
}

void cli_warn(const struct error *warning)
{
	print_diagnostic("longpole: warning: ", warning);
}

void cli_warn_and_destroy(struct error *warning)
{
	cli_warn(warning);
	error_destroy(warning);
}

int cli_finish(struct error *error)
{
	if (!error)
		return EXIT_SUCCESS;
	int code = error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;

	/* The reader has seen enough. We end as if SIGPIPE had not been ignored. */
	if (error->errnum == EPIPE)
		code = 128 + SIGPIPE;
	else
		print_diagnostic("longpole: ", error);
	error_destroy(error);
	return code;
}

void cli_ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int cli_end_like(int status)
{
	fflush(stderr);
	return supervisor_end_like(status);
}

int cli_fail_to_execute(struct error *error)
{
	int code = error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;

	cli_finish(error);
	return code;
}

int cli_fail_to_start(struct error *error)
{
	cli_finish(error);
	return EXIT_CANNOT_START;
}

struct error *cli_usage_error(const struct verb *verb, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	return error_advise(error_create(ERROR_USAGE, "%s", buffer_string(&message)),
			    "See `longpole %s --help`.", verb->name);
}

void verb_print_help(const struct verb *verb)
{
	fputs(verb->help, stdout);
	if (verb->print_more_help)
		verb->print_more_help();
}

static struct error *unknown_option(const struct verb *verb, const struct option *options,
				    const char *word)
{
	bool is_long = text_starts_with(bytes_of(word), "--");
	struct bytes rest = text_after(bytes_of(word), 1 + is_long);
	struct suggestion meant = { text_take_until(&rest, '=') };

	for (const struct option *option = options; option->name; option++)
		suggestion_offer(&meant, option->name);
	suggestion_offer(&meant, "help");
	/* getopt names the option only if it knows it. */
	if (is_long && optopt && meant.name)
		return cli_usage_error(verb, "--%s takes no value", meant.name);
	struct error *error =
		is_long ? cli_usage_error(verb, "%s has no option %s", verb->name, word)
			: cli_usage_error(verb, "%s has no option -%c", verb->name, optopt);

	return meant.name ? error_advise(error, "Did you mean --%s? See `longpole %s --help`.",
					 meant.name, verb->name)
			  : error;
}

bool cli_next_option(const struct verb *verb, int argc, char **argv, const char *short_options,
		     const struct option *options, int *option, struct error **error)
{
	int first = optind;

	if (*error)
		return false;
	*option = getopt_long(argc, argv, short_options, options, NULL);
	const char *word = argv[optind - 1];

	/* In the midst of a word such as -json, getopt has not stepped past it. */
	if (*option == '?' && (optind == first || word[0] != '-' || !word[1]))
		word = argv[optind];
	if (*option == '?' && (optopt == 'h' || !strcmp(word, "--help"))) {
		verb_print_help(verb);
		exit(cli_finish(cli_flush_stdout()));
	}
	if (*option == '?')
		*error = unknown_option(verb, options, word);
	else if (*option == ':')
		*error = cli_usage_error(verb, "%s needs a value", word);
	return *option != -1 && !*error;
}

char **cli_command_in(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (!strcmp(argv[i], "--"))
			return &argv[i + 1];
	return NULL;
}

struct error *cli_expect_nothing(const struct verb *verb, int argc, char **argv)
{
	struct error *error = NULL;
	int option;

	cli_next_option(verb, argc, argv, ":", (const struct option[]){ { 0 } }, &option, &error);
	if (!error && optind < argc)
		error = cli_usage_error(verb, "%s takes no arguments", verb->name);
	return error;
}

struct error *cli_parse_top(const struct verb *verb, const char *text, int *top)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1)
		return cli_usage_error(verb, "--top takes a whole number from 1, not \"%s\"", text);
	*top = (int)min64(number, INT_MAX);
	return NULL;
}

const char *cli_add_events(struct buffer *list, const char *more)
{
	buffer_printf(list, "%s%s", list->size ? "," : "", more);
	return buffer_string(list);
}

struct error *cli_check_events(const char *events)
{
	struct longpole_error cause;
	int errnum = events ? longpole_check_events(events, NULL, &cause) : 0;
	struct error *error = errnum ? error_from_library(errnum, &cause, NULL) : NULL;

	if (errnum == EINVAL)
		error->code = ERROR_USAGE;
	return error;
}

struct error *cli_flush_stdout(void)
{
	return stream_flush(stdout, "standard output");
}

int terminal_columns(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

struct printer printer_for(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR") ?: "";
	const char *terminal = getenv("TERM") ?: "";

	if (!isatty(fileno(out)))
		return (struct printer){ out };
	return (struct printer){
		.out = out,
		.has_colour = !*no_colour && strcmp(terminal, "dumb") != 0,
		.terminal_width = terminal_columns(fileno(out)),
	};
}

void cli_print_summary(const struct report *report, const struct destination *destination,
		       int lines_after)
{
	struct printer printer = printer_for(stderr);
	const char *path = destination->path;

	screen_write(&printer, report,
		     (struct screen_options){ destination_is_there(destination) ? path : NULL,
					      !strcmp(path, DEFAULT_RECORDING), lines_after });
}
