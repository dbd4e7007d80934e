/* The second executable: `agent`, and `export --push`. See cli/verbs/agent.h. */
#include "agent/agent.h"
#include "base/text.h"
#include "capture/launch/command.h"
#include "capture/machine/seccomp_check.h"
#include "cli/supervise.h"
#include "cli/verbs/agent.h"

/* Someone is waiting: this gives up after some seconds, unless the server asks for longer. */
#define EXPORT_ATTEMPTS 4

static void inform(const char *news)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	text_append_printable(&text, bytes_of(news));
	fprintf(stderr, "longpole: %s\n", buffer_string(&text));
	fflush(stderr);
}

static int run_beside_command(void *context, struct job *job)
{
	const struct agent_plan *plan = context;
	struct error *error = command_check(plan->argv[0]);
	bool has_started;

	if (error)
		return cli_fail_to_execute(error);
	error = agent_run(plan, job, &has_started);
	if (!has_started)
		return cli_fail_to_start(error);
	cli_finish(error);
	return 0;
}

static int run_agent(int argc, char **argv)
{
	AUTO(agent_options_deinit) struct agent_options options;
	struct agent_plan *plan = &options.plan;
	struct error *error = agent_options_parse(&options, argc, argv);

	if (error)
		return plan->argv ? cli_fail_to_start(error) : cli_finish(error);
	seccomp_check_calls();
	plan->warn = cli_warn;
	plan->inform = inform;
	if (plan->argv)
		return cli_supervise(&(struct supervised){
			{ plan->argv, environ }, run_beside_command, .context = plan });
	return cli_finish(agent_run(plan, NULL, &(bool){ false }));
}

struct upload {
	struct push_client *client;
	int64_t count, accepted;
	struct error *error; /* the first, or else the one that it gave up at */
	bool has_given_up;
};

/* One request that is refused does not keep the others back, unless they would fare no better. */
static void send_request(void *context, struct bytes body)
{
	struct upload *upload = context;

	upload->count++;
	if (upload->has_given_up)
		return;
	struct error *error = push_client_send(upload->client, body,
					       (struct push_retry_policy){ EXPORT_ATTEMPTS });

	upload->accepted += !error;
	upload->has_given_up = error && error->code != ERROR_FORMAT;
	if (upload->error && !upload->has_given_up) {
		error_destroy(error);
	} else {
		error_destroy(upload->error);
		upload->error = error;
	}
}

static struct error *push_report(struct push_target target, const struct export_format *format,
				 const struct report *report)
{
	struct upload upload = { 0 };
	struct request_sink sink = { send_request, &upload };

	target.protocol = format->protocol;
	struct error *error = push_client_create(&target, &upload.client);

	if (error)
		return error;
	cli_ignore_write_signals();
	error = format->write_requests(sink, report, cli_warn_and_destroy);
	push_client_destroy(upload.client);
	if (upload.error && upload.count > 1)
		cli_warn_and_destroy(error_create(
			ERROR_SYSTEM, "%s of %s requests were accepted in full",
			format_count(upload.accepted).text, format_count(upload.count).text));
	if (error)
		error_destroy(upload.error);
	return error ?: upload.error;
}

int main(int argc, char **argv)
{
	cli_prepare_streams();
	if (argc > 1 && !strcmp(argv[1], verb_agent.name))
		return run_agent(argc - 1, argv + 1);
	if (argc > 1 && !strcmp(argv[1], verb_export.name))
		return export_run(argc - 1, argv + 1, push_report);
	return cli_finish(
		cli_usage_error(&verb_agent, "this program is started by `longpole agent`"));
}
