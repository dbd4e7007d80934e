/* `longpole vms`: measure which virtual machines get the CPUs, and which wait. */
#include "base/io/atomic_file.h"
#include "capture/vms/guest_watch.h"
#include "cli/input/read.h"
#include "output/tables/json.h"
#include "output/text/summary.h"

#define DEFAULT_DURATION (5 * SECOND)

struct request {
	pid_list pids;
	int64_t duration_ns;
	const char *output_path; /* NULL if no recording is to be kept */
	bool wants_json;
	int top;
};

static void request_deinit(struct request *request)
{
	vector_deinit(&request->pids);
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		JSON = 256,
		TOP
	};
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, JSON },
		{ "top", required_argument, NULL, TOP },
		{ 0 },
	};
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_vms, argc, argv, ":p:d:o:", options, &option, &error);) {
		if (option == 'p')
			error = parse_pids(&verb_vms, optarg, &request->pids);
		else if (option == 'd')
			error = parse_time("-d", optarg, &request->duration_ns);
		else if (option == 'o')
			request->output_path = optarg;
		else if (option == JSON)
			request->wants_json = true;
		else
			error = cli_parse_top(&verb_vms, optarg, &request->top);
	}
	if (!error && optind < argc)
		error = cli_usage_error(&verb_vms,
					"vms takes no arguments; `longpole report` reads files");
	return error;
}

static struct error *write_report(const struct request *request, const struct report *report)
{
	bool is_stdout_taken = request->output_path && destination_is_stdout(request->output_path);
	FILE *out = is_stdout_taken ? stderr : stdout;
	struct printer printer = printer_for(out);

	if (request->wants_json)
		json_write_report(out, report);
	else
		summary_write(&printer, report, (struct summary_options){ request->top });
	return stream_flush(out, is_stdout_taken ? "standard error" : "standard output");
}

static struct error *measure(const struct request *request, const guest_list *guests)
{
	AUTO(destination_deinit) struct destination destination;
	struct watch_options options = { request->duration_ns, !request->pids.count };
	const struct report *report = NULL;
	struct error *error =
		request->output_path
			? destination_init(&destination, request->output_path, false, cli_warn)
			: destination_init_scratch(&destination);

	cli_ignore_write_signals();
	error = error ?: guest_watch(guests, options, &destination);
	error = error ?: read_back(&destination, &report);
	error = error ?: write_report(request, report);
	report_destroy(report);
	return error;
}

static int vms_main(int argc, char **argv)
{
	AUTO(request_deinit)
	struct request request = { .duration_ns = DEFAULT_DURATION, .top = 15 };
	AUTO(guests_deinit) guest_list guests = { 0 };
	struct error *error = parse(argc, argv, &request) ?: guests_init(&guests, &request.pids);

	if (error)
		return cli_finish(error);
	if (guests.count)
		return cli_finish(measure(&request, &guests));
	fputs("No running guest was found: no QEMU, Firecracker or Cloud Hypervisor process.\n"
	      "Name other processes with -p.\n",
	      request.wants_json || request.output_path ? stderr : stdout);
	if (!request.wants_json)
		return cli_finish(cli_flush_stdout());
	/* That is no failure, so a script still gets its JSON; and an old recording stays. */
	request.output_path = NULL;
	return cli_finish(measure(&request, &guests));
}

const struct verb verb_vms = {
	.name = "vms",
	.summary = "measure which virtual machines get the CPUs, and which wait",
	.help = "Usage: longpole vms [-p PIDS] [-d DURATION] [--json] [-o FILE] [--top N]\n"
		"\n"
		"Finds the guests of QEMU, libvirt, Firecracker and Cloud Hypervisor, and shows\n"
		"how long each one's threads run, and wait for a CPU. It needs no privilege.\n"
		"\n"
		"  -p, --pid PIDS       these processes, whatever they are, and no others\n"
		"  -d, --duration TIME  such as 500ms or 2m (default 5s); Ctrl-C ends it early\n"
		"  --json               everything, as one JSON object\n"
		"  -o, --output FILE    keep a recording, for `report --html` and `export`\n"
		"  --top N              rows in each table (default 15)\n"
		"\n"
		"For a trace of the ACRN hypervisor, use `longpole report`.\n"
		"\n"
		"Example:\n"
		"  longpole vms -d 30s -o guests.data\n",
	.main = vms_main,
	.captures = true,
};
