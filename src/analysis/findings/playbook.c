/* The findings whose remedies are Ansible's. */
#include "analysis/ansible/schedule.h"
#include "analysis/report.h"
#include "base/text.h"
#include "base/units.h"

/* A module that needs more CPU than this is doing work, and not just starting. */
#define LONGEST_MODULE_START (250 * MILLISECOND)

static const char *straggler_remedy(const struct report *report, const struct span *play)
{
	if (attribute_is_on(buffer_bytes(&play->attributes), "serial"))
		return "Speed that up: under `serial`, later batches wait for it too.";
	if (schedule_is_lockstep(play, &report->tree))
		return "Speed that up, or let the others go on with `strategy: free`.";
	return "Speed that up, or move some of that host's work to others.";
}

static void find_straggler(struct report *report)
{
	AUTO(tally_deinit) struct tally lateness = { 0 };
	const struct span *worst = NULL;

	vector_for_each(span, &report->spans.all)
		if (span->lateness_ns)
			tally_add(&lateness, 0, span->texts[TEXT_HOST], span->lateness_ns);
	tally_sort(&lateness);
	const struct tally_row *host = tally_group(&lateness, 0).rows;

	if (!host || host->sum < 3 * LEAST_COST ||
	    !finding_is_worth_telling(host->sum, report->job.wall_ns, 0.05))
		return;
	vector_for_each(span, &report->spans.all) {
		if (!span->lateness_ns || span->texts[TEXT_HOST] != host->item)
			continue;
		span->is_straggling = true;
		if (!worst || span->lateness_ns > worst->lateness_ns)
			worst = span;
	}
	if (!worst)
		return;
	AUTO_FREE char *name = finding_quote(report, host->item);
	AUTO_FREE char *task = finding_quote(report, worst->texts[TEXT_NAME]);

	finding_add(report, "straggler", host->sum,
		    "%s held up %s other %s for %s (%s of the job), longest in %s. %s", name,
		    format_count(worst->waiter_count).text,
		    plural(worst->waiter_count, "host", "hosts"), format_duration(host->sum).text,
		    format_share(host->sum, report->job.wall_ns).text, task,
		    straggler_remedy(report, spans_at(&report->spans, worst->play)));
}

/* The share of the cores that the whole job used while a playbook ran; 1 if that is unknown. */
static double busy_share_in_plays(const struct report *report)
{
	int64_t first_ns = INT64_MAX, last_ns = 0, cpu_ns = 0, length_ns = 0;

	vector_for_each(span, &report->spans.all) {
		if (span->kind == SPAN_PLAYBOOK) {
			first_ns = min64(first_ns, span->start_ns);
			last_ns = max64(last_ns, span->end_ns);
		}
	}
	for (int i = 0; i < report->utilisation.count; i++) {
		const struct interval *interval = &report->utilisation.intervals[i];

		if (interval->end_ns > first_ns && interval->start_ns < last_ns) {
			cpu_ns = add_known(cpu_ns, interval->cpu_ns);
			length_ns += interval->end_ns - interval->start_ns;
		}
	}
	return length_ns && report->job.cores > 0
		       ? ratio(cpu_ns, length_ns) / (double)report->job.cores
		       : 1;
}

static void find_too_few_forks(struct report *report)
{
	int64_t host_count = (int64_t)report->groups.by[BY_HOST].count;
	int64_t forks = report->spans.most_forks_in_use, waited_ns = 0;
	double busy_share = busy_share_in_plays(report);

	/* A task with a limit of its own was throttled on purpose. */
	vector_for_each(span, &report->spans.all)
		if (span->kind == SPAN_TASK && !is_known(span->forks))
			waited_ns = add_known(waited_ns, span->load.slot_wait_ns);
	int64_t each_ns = waited_ns / max64(host_count, 1);

	/* Cores that the job left alone may have been busy with other work. */
	if (finding_core_shortage_ns(report))
		return;
	if (busy_share > 0.7 || !finding_is_worth_telling(each_ns, report->job.wall_ns, 0.1))
		return;
	finding_add(report, "too_few_forks", each_ns,
		    "With %s %s for %s hosts, a host waited %s for a free one on average "
		    "(%s of the job%s), while the cores were %.0f%% busy. Raise `forks`.",
		    format_count(forks).text, plural(forks, "fork", "forks"),
		    format_count(host_count).text, format_duration(each_ns).text,
		    format_share(each_ns, report->job.wall_ns).text,
		    waited_ns < report->playbook.slot_wait_ns ? ", throttled tasks aside" : "",
		    100 * busy_share);
}

static void find_too_many_forks(struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);

	if (!queued_ns || report->spans.most_forks_in_use <= job->cores)
		return;
	finding_add(
		report, "too_many_forks", queued_ns,
		"%s forks shared %s %s, and the critical path waited %s for one (%s of the job). "
		"More forks cannot help and fewer would do: add cores, or cut the CPU that each "
		"task needs here.",
		format_count(report->spans.most_forks_in_use).text, format_count(job->cores).text,
		plural(job->cores, "core", "cores"), format_duration(queued_ns).text,
		format_share(queued_ns, job->wall_ns).text);
}

struct module_runs {
	int64_t count;
	int64_t cheap_ns;	 /* the CPU of a cheap one, which is all start-up */
	int64_t transport_count; /* of processes that a worker started only to move a module */
};

static struct module_runs count_module_runs(const struct report *report)
{
	const enum part *parts = report->playbook.parts;
	struct module_runs runs = { 0 };
	VECTOR(int64_t) costs = { 0 };

	for (process_id id = 0; id < report->tree.processes.count; id++) {
		const struct process *process = &report->tree.processes.items[id];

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

static void find_module_startup(struct report *report)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&report->path);
	AUTO(buffer_deinit) struct buffer evidence = { 0 };
	struct module_runs runs = count_module_runs(report);
	int64_t cost_ns = 0;

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		if (segment->thread == NO_ID)
			continue;
		const struct process *process = tree_process_of(&report->tree, segment->thread);
		enum part part = report->playbook.parts[process - report->tree.processes.items];
		int64_t length_ns = segment->end_ns - segment->start_ns;

		if (part == PART_TRANSPORT)
			cost_ns += length_ns;
		else if (part == PART_INTERPRETER && segment->state <= STATE_RUNNABLE)
			cost_ns += min64(scale64(length_ns, runs.cheap_ns, process->own.cpu_ns),
					 length_ns);
	}
	if ((runs.count < 10 && runs.transport_count < 30) ||
	    !finding_is_worth_telling(cost_ns, report->job.wall_ns, 0.15))
		return;
	if (runs.count)
		buffer_printf(&evidence, "Python started %s %s, at %s or more of CPU each%s",
			      format_count(runs.count).text, plural(runs.count, "time", "times"),
			      format_duration(runs.cheap_ns).text,
			      runs.transport_count ? ", and " : "");
	if (runs.transport_count)
		buffer_printf(&evidence, "%s commands only copied modules or cleaned up",
			      format_count(runs.transport_count).text);
	finding_add(
		report, "module_startup", cost_ns,
		"Starting modules took %s (%s of the job): %s. %s", format_duration(cost_ns).text,
		format_share(cost_ns, report->job.wall_ns).text, buffer_string(&evidence),
		runs.transport_count ? "Turn on pipelining, or use Mitogen, which avoids both."
				     : "Use fewer tasks, or Mitogen, which keeps Python running.");
}

static void find_fact_gathering(struct report *report)
{
	int64_t cost_ns = 0, count = 0;

	vector_for_each(module, &report->groups.by[BY_MODULE]) {
		if (text_is_one_of(strings_get(&report->tree.strings, module->name),
				   "gather_facts setup")) {
			cost_ns = add_known(cost_ns, module->load.critical_ns);
			count += module->count;
		}
	}
	if (!finding_is_worth_telling(cost_ns, report->job.wall_ns, 0.1))
		return;
	finding_add(
		report, "fact_gathering", cost_ns,
		"Gathering facts %s %s took %s (%s of the job). Set `gather_facts: false` where "
		"none are used, narrow `gather_subset`, or cache facts.",
		format_count(count).text, plural(count, "time", "times"),
		format_duration(cost_ns).text, format_share(cost_ns, report->job.wall_ns).text);
}

static void find_slow_loops(struct report *report)
{
	enum {
		LEAST_ITEMS = 5
	};
	AUTO(tally_deinit) struct tally items = { 0 };

	vector_for_each(span, &report->spans.all)
		if (span->kind == SPAN_ITEM && span->task != NO_ID)
			tally_add(&items,
				  groups_index_of(&report->groups,
						  spans_at(&report->spans, span->task)),
				  0, span_length_ns(span));
	vector_for_each(row, &items.rows) {
		const struct group *task = &report->groups.by[BY_TASK].items[row->group];
		int64_t cost_ns = task->load.critical_ns;

		if (row->count / task->count < LEAST_ITEMS ||
		    !finding_is_worth_telling(cost_ns, report->job.wall_ns, 0.15))
			continue;
		AUTO_FREE char *name = finding_quote(report, task->name);

		finding_add(
			report, "slow_loop", cost_ns,
			"%s took %s (%s of the job) to loop over %s items a host, %s each. Give "
			"the module the whole list at once, or run the items with `async`.",
			name, format_duration(cost_ns).text,
			format_share(cost_ns, report->job.wall_ns).text,
			format_count(row->count / task->count).text,
			format_duration(row->sum / row->count).text);
	}
}

static void find_busy_controller(struct report *report)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&report->path);
	AUTO(tally_deinit) struct tally before_task = { 0 };
	int64_t cost_ns = 0, preparing_ns = 0;

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		const struct span *span = spans_at(&report->spans, segment->span);

		if (span && span->task != NO_ID) {
			tally_add(&before_task, 0,
				  groups_index_of(&report->groups,
						  spans_at(&report->spans, span->task)),
				  preparing_ns);
			cost_ns += preparing_ns;
			preparing_ns = 0;
		} else if (span && span->playbook != NO_ID && segment->state != STATE_RUNNABLE) {
			preparing_ns += segment->end_ns - segment->start_ns;
		}
	}
	if (cost_ns < 5 * LEAST_COST ||
	    !finding_is_worth_telling(cost_ns, report->job.wall_ns, 0.25))
		return;
	tally_sort(&before_task);
	const struct tally_row *worst = before_task.rows.items;
	AUTO_FREE char *name =
		finding_quote(report, report->groups.by[BY_TASK].items[worst->item].name);

	finding_add(report, "busy_controller", cost_ns,
		    "The controller spent %s (%s of the job) preparing tasks for one host at a "
		    "time, %s of it for %s. Even a skipped task costs that: put conditional "
		    "tasks behind `include_tasks`, and keep lookups out of task names.",
		    format_duration(cost_ns).text, format_share(cost_ns, report->job.wall_ns).text,
		    format_duration(worst->sum).text, name);
}

void findings_derive_playbook(struct report *report)
{
	find_straggler(report);
	find_too_few_forks(report);
	find_too_many_forks(report);
	find_module_startup(report);
	find_fact_gathering(report);
	find_slow_loops(report);
	find_busy_controller(report);
}
