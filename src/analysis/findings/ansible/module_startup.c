/* Starting modules, and copying them, took much of a playbook. */
#include "analysis/findings/ansible/tasks.h"
#include "analysis/findings/price.h"
#include "base/text.h"

static const char use_mitogen[] = "Use fewer tasks, or Mitogen, which keeps Python running.";

struct module_runs {
	int64_t count;
	int64_t cheap_ns;	       /* the CPU of a cheap one, which is all start-up */
	int64_t transport_count;       /* of processes that a worker started only to move a file */
	const struct span *last_mover; /* the task of the last of those, or NULL */
	bool has_mitogen;
};

static struct module_runs count_module_runs(const struct report *report)
{
	const enum part *parts = report->of_job->playbook.parts;
	struct module_runs runs = { 0 };
	VECTOR(int64_t) costs = { 0 };

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		const struct span *task = spans_task_of(report->spans, process->span);

		if (parts[id] == PART_INTERPRETER && is_known(process->own.cpu_ns))
			vector_push(&costs, process->own.cpu_ns);
		if (parts[id] == PART_TRANSPORT && parts[process->parent] == PART_WORKER && task &&
		    !task_would_pipeline(report, task)) {
			runs.transport_count++;
			runs.last_mover = task;
		}
	}
	vector_for_each(span, &report->spans->all)
		runs.has_mitogen |= text_contains(
			strings_get(&report->strings, span->texts[TEXT_STRATEGY]), "mitogen");
	vector_sort(&costs, compare64_at);
	runs.count = (int64_t)costs.count;
	runs.cheap_ns =
		costs.count ? min64(costs.items[costs.count / 10], LONGEST_MODULE_START) : 0;
	vector_deinit(&costs);
	return runs;
}

static bool is_login(const struct report *report, const struct segment *segment)
{
	const struct ssh_stretch *stretch =
		phases_at(&report->of_job->phases, report->spans, segment->span, segment->start_ns);

	return stretch && stretch->activity == SSH_LOGIN;
}

static const char *remedy_for(const struct report *report, const struct module_runs *runs)
{
	const struct span *task = runs->last_mover;

	if (task && !setting_text(report->spans, task, SETTING_PIPELINING).data)
		return "If pipelining is off, turning it on spares the copies of modules.";
	if (task && task_is_set_to(report, task, SETTING_PIPELINING, "1") &&
	    task_uses(report, task, "copy template"))
		return "Pipelining is on, but `copy` and `template` still move each file: send "
		       "many at once, with `unarchive` or `ansible.posix.synchronize`.";
	if (task && task_is_set_to(report, task, SETTING_BECOME, "su"))
		return "Pipelining cannot work through `su`: use `sudo` if you can, or fewer "
		       "tasks.";
	return runs->has_mitogen ? "Use fewer tasks." : use_mitogen;
}

/* Nothing is copied, and Python is running already. */
static double without_startup(const struct report *report, const struct process *process,
			      const void *context)
{
	const struct module_runs *runs = context;
	enum part part = report->of_job->playbook.parts[process - report->tree->processes.items];

	if (part == PART_INTERPRETER && process->own.cpu_ns > 0)
		return 1 - ratio(min64(runs->cheap_ns, process->own.cpu_ns), process->own.cpu_ns);
	return part != PART_TRANSPORT || !runs->transport_count;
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
		int64_t open_ns =
			claims_open_ns(&findings->claims, segment->start_ns, segment->end_ns);

		if (part == PART_TRANSPORT && runs.transport_count && !is_login(report, segment))
			cost_ns += open_ns;
		else if (part == PART_INTERPRETER && segment->state <= STATE_RUNNABLE)
			cost_ns += min64(scale64(open_ns, runs.cheap_ns, process->own.cpu_ns),
					 open_ns);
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
		buffer_printf(&evidence, "%s commands only copied files or cleaned up",
			      format_count(runs.transport_count).text);
	const char *remedy = remedy_for(report, &runs);

	finding_add(findings, cost_ns, "Starting modules took %s: %s. %s",
		    finding_time(report, cost_ns).text, buffer_string(&evidence), remedy);
	/* The other remedies leave a part of the cost, and nothing here shows how much. */
	if (remedy == use_mitogen)
		finding_set_price(findings,
				  min64(price_of_processes(report, without_startup, &runs, cost_ns),
					cost_ns));
}
