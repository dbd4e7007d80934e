/* `longpole span`: run a command as a named step of the job that it is in. */
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "base/text.h"
#include "capture/launch/supervisor.h"
#include "capture/sources/spans/line.h"
#include "capture/sources/spans/sender.h"
#include "cli/cli.h"

/* Two of these fit in a line, even if every character has to be escaped. */
#define LONGEST_VALUE 2048

struct request {
	const char *name;
	const char *host;
	char *const *argv;
	char *id;
	struct span_sender sender;
};

static void request_deinit(struct request *request)
{
	free(request->id);
	span_sender_deinit(&request->sender);
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		OPERAND = 1,
		HOST = 256
	};
	static const struct option options[] = { { "host", required_argument, NULL, HOST }, { 0 } };
	struct error *error = NULL;

	for (int option; cli_next_option(&verb_span, argc, argv, "-:", options, &option, &error);) {
		if (option == HOST)
			request->host = optarg;
		else if (!request->name)
			request->name = optarg;
		else
			error = cli_usage_error(&verb_span, "span takes one name, and then -- "
							    "before the command");
	}
	request->argv = argv + optind;
	if (!error && (!request->name || !*request->name || optind == argc))
		error = cli_usage_error(&verb_span, "span needs a name and a command, as in "
						    "`longpole span test -- make check`");
	return error;
}

static void append_field(struct buffer *line, const char *key, const char *value)
{
	struct bytes text = bytes_of(value);

	text.size = (size_t)min64((int64_t)text.size, LONGEST_VALUE);
	span_line_append_field(line, key, text);
}

static void announce_begin(struct request *request)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	request->id = xasprintf("%d.%" PRId64, getpid(), clock_ns(CLOCK_MONOTONIC));
	buffer_printf(&line, "begin\t%s", request->id);
	append_field(&line, "name", request->name);
	if (request->host)
		append_field(&line, "host", request->host);
	span_sender_send(&request->sender, buffer_string(&line));
}

static void announce_join(void *context)
{
	struct request *request = context;
	AUTO_FREE char *line = xasprintf("join\t%s\tcpu=0", request->id);

	span_sender_send(&request->sender, line);
}

static void announce_end(struct request *request, bool is_ok)
{
	AUTO_FREE char *line =
		xasprintf("end\t%s\tstatus=%s", request->id, is_ok ? "ok" : "failed");

	span_sender_send(&request->sender, line);
}

static int run_in_span(struct request *request)
{
	AUTO(job_deinit) struct job job;
	struct launch launch = { request->argv, environ, .before_exec = announce_join,
				 .context = request };
	bool is_ready = job_init(&job, launch);
	struct supervisor supervisor;

	if (is_ready)
		supervisor_init(&supervisor, &job);
	announce_begin(request);
	struct error *error = is_ready ? job_fork(&job) : NULL;

	/* The command matters more than the end of its span. */
	if (error || !is_ready) {
		error_destroy(error);
		return cli_fail_to_execute(
			error_from_errno(job_exec(&job), "cannot run %s", request->argv[0]));
	}
	supervisor_run(&supervisor);
	announce_end(request, job.status == 0);
	cli_finish(job_exec_error(&job));
	return cli_end_like(job.status);
}

static int span_main(int argc, char **argv)
{
	AUTO(request_deinit) struct request request = { 0 };
	struct error *error = parse(argc, argv, &request);

	if (error)
		return cli_fail_to_start(error);
	span_sender_init(&request.sender);
	if (request.sender.recorders.count)
		return run_in_span(&request);
	execvp(request.argv[0], request.argv);
	return cli_fail_to_execute(error_from_errno(errno, "cannot run %s", request.argv[0]));
}

const struct verb verb_span = {
	.name = "span",
	.summary = "from inside a job: run a command as a named step",
	.help = "Usage: longpole span NAME [--host HOST] -- COMMAND...\n"
		"\n"
		"Runs COMMAND, and charges it and all its descendants to a span called NAME.\n"
		"Spans nest. Outside a recording it only runs COMMAND.\n"
		"\n"
		"  --host HOST  the machine that the step is about\n"
		"\n"
		"It ends as COMMAND did, or with 125 for a usage error, 126 if COMMAND cannot be\n"
		"run and 127 if it was not found.\n"
		"\n"
		"Example:\n"
		"  longpole run -- sh -c 'longpole span build -- make; longpole span test -- "
		"./t'\n",
	.main = span_main,
};
