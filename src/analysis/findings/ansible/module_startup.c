/* Starting modules, and copying them, took much of a playbook. */
#include "analysis/findings/price.h"

/* A module that needs more CPU than this is doing work, and not just starting. */
#define LONGEST_MODULE_START (250 * MILLISECOND)

struct module_runs {
	int64_t count;
	int64_t cheap_ns;	 /* the CPU of a cheap one, which is all start-up */
	int64_t transport_count; /* of processes that a worker started only to move a module */
};

static struct module_runs count_module_runs(const struct report *report)
{
	const enum part *parts = report->of_job->playbook.parts;
	struct module_runs runs = { 0 };
	VECTOR(int64_t) costs = { 0 };

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];

		if (parts[id] == PART_INTERPRETER && is_known(process->own.cpu_ns))
			vector_push(&costs, process->own.cpu_ns);
		runs.transport_count +=
			parts[id] == PART_TRANSPORT && parts[process->parent] == PART_WORKER;
	}
	vector_sort(&costs, compare64_at);
	runs.count = (int64_t)costs.count;
	runs.cheap_ns =
		costs.count ? min64(costs.items[costs.count / 10], LONGEST_MODULE_START) : 0;
	vector_deinit(&costs);
	return runs;
}

/* Nothing is copied, and Python is running already. */
static double without_startup(const struct report *report, const struct process *process,
			      const void *context)
{
	const struct module_runs *runs = context;
	enum part part = report->of_job->playbook.parts[process - report->tree->processes.items];

	if (part == PART_INTERPRETER && process->own.cpu_ns > 0)
		return 1 - ratio(min64(runs->cheap_ns, process->own.cpu_ns), process->own.cpu_ns);
	return part != PART_TRANSPORT;
}

void find_module_startup(const struct report *report, struct findings *findings)
{
	AUTO(buffer_deinit) struct buffer evidence = { 0 };
	struct module_runs runs = count_module_runs(report);
	int64_t cost_ns = 0;

	report_for_each_segment(segment, report) {
		if (segment->thread == NO_ID)
			continue;
		const struct process *process = tree_process_of(report->tree, segment->thread);
		enum part part =
			report->of_job->playbook.parts[process - report->tree->processes.items];
		int64_t length_ns = segment->end_ns - segment->start_ns;

		if (part == PART_TRANSPORT)
			cost_ns += length_ns;
		else if (part == PART_INTERPRETER && segment->state <= STATE_RUNNABLE)
			cost_ns += min64(scale64(length_ns, runs.cheap_ns, process->own.cpu_ns),
					 length_ns);
	}
	if ((runs.count < 10 && runs.transport_count < 30) ||
	    !cost_is_notable(cost_ns, report->job.wall_ns, 0.15))
		return;
	if (runs.count)
		buffer_printf(&evidence, "Python started %s %s, at %s or more of CPU each%s",
			      format_count(runs.count).text, plural(runs.count, "time", "times"),
			      format_duration(runs.cheap_ns).text,
			      runs.transport_count ? ", and " : "");
	if (runs.transport_count)
		buffer_printf(&evidence, "%s commands only copied modules or cleaned up",
			      format_count(runs.transport_count).text);
	finding_add(findings, cost_ns, "Starting modules took %s: %s. %s",
		    finding_time(report, cost_ns).text, buffer_string(&evidence),
		    runs.transport_count
			    ? "Turn on pipelining, or use Mitogen, which avoids both."
			    : "Use fewer tasks, or Mitogen, which keeps Python running.");
	finding_set_price(findings, price_of_processes(report, without_startup, &runs, cost_ns));
}
