#include "analysis/findings.h"

#include <string.h>

#include "analysis/label.h"
#include "analysis/report.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_NAME 48

bool finding_is_worth_telling(int64_t cost_ns, int64_t whole_ns, double least_share)
{
	return cost_ns >= LEAST_COST && ratio(cost_ns, whole_ns) >= least_share;
}

void finding_add(struct report *report, const char *kind, int64_t cost_ns, const char *format, ...)
{
	struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	vector_push(&report->findings, (struct finding){ kind, buffer_release(&message), cost_ns });
}

char *finding_quote(const struct report *report, string_id id)
{
	struct bytes name = strings_get(&report->tree.strings, id);
	struct bytes start = text_prefix(name, LONGEST_NAME);

	return xasprintf("`%.*s%s`", (int)start.size, start.data,
			 start.size < name.size ? "…" : "");
}

bool finding_blames_straggler(const struct report *report, const struct segment *segment)
{
	const struct span *task = spans_task_of(&report->spans, segment->span);

	return task && task->is_straggling && task->lateness_ns > span_length_ns(task) / 4;
}

bool finding_is_of_ansible(const struct report *report, process_id id)
{
	const enum part *parts = report->playbook.parts;

	return parts && parts[id] != PART_SHARED && parts[id] != PART_COMMAND;
}

/* A worker is better known by its task. */
static string_id name_of(const struct report *report, const struct segment *segment)
{
	process_id id = report->tree.threads.items[segment->thread].process;
	const struct span *task = spans_task_of(&report->spans, segment->span);

	return task && task->worker == id ? task->texts[TEXT_NAME]
					  : report->tree.processes.items[id].label;
}

bool finding_is_run_of(const struct report *report, string_id name, const char *programs)
{
	struct bytes text = strings_get(&report->tree.strings, name);

	return text_is_one_of(text_take_until(&text, ' '), programs);
}

/* The CPU of a cheap run of a command, which is an upper bound on what it costs to start. */
static int64_t cheap_run_ns(const struct tree *tree, uint32_t command)
{
	VECTOR(int64_t) runs = { 0 };

	vector_for_each(process, &tree->processes)
		if (process->command == command && is_known(process->own.cpu_ns))
			vector_push(&runs, process->own.cpu_ns);
	vector_sort(&runs, compare64_at);
	int64_t cheap_ns = runs.count ? runs.items[runs.count / 10] : 0;

	vector_deinit(&runs);
	return cheap_ns;
}

static const char *remedy_for_copies(const struct report *report, uint32_t command)
{
	const struct process *first = report->tree.processes.items;

	while (first->command != command)
		first++;
	struct bytes argv = strings_get(&report->tree.strings, first->argv);

	if (!label_is_of_shell(argv))
		return "Reuse a few workers, or give each more to do.";
	if (!finding_is_run_of(report, first->label, "configure"))
		return "A shell forks for each `$(…)`, `(…)` and part of a pipeline: use fewer of "
		       "them in loops.";
	if (text_equals(text_basename(text_take_until(&argv, '\0')), "dash"))
		return "They are its subshells; `configure -C` saves some of them in later runs.";
	return "They are its subshells, which cost less with `CONFIG_SHELL=/bin/dash`.";
}

static void find_many_starts(struct report *report)
{
	enum {
		LEAST_STARTS = 100
	};
	AUTO_FREE bool *is_ansibles = xcalloc(report->ranking.commands.count, sizeof(bool));

	for (process_id id = 0; id < report->tree.processes.count; id++)
		if (finding_is_of_ansible(report, id))
			is_ansibles[report->tree.processes.items[id].command] = true;
	for (uint32_t i = 0; i < report->ranking.commands.count; i++) {
		const struct command *command = &report->ranking.commands.items[i];
		int64_t each_ns = command->cpu_ns / command->count;

		/* Long runs, or runs whose cost varies with their input, are just a big job. */
		if (is_ansibles[i] || command->count < LEAST_STARTS ||
		    each_ns > 250 * MILLISECOND ||
		    !finding_is_worth_telling(command->cpu_ns,
					      max64(report->totals.cpu_ns, report->job.wall_ns),
					      0.15) ||
		    (each_ns > 10 * MILLISECOND && cheap_run_ns(&report->tree, i) < each_ns / 2))
			continue;
		AUTO_FREE char *name = finding_quote(report, command->name);
		bool are_copies = command->unexeced_count > command->count / 2;

		finding_add(report, "many_starts", command->cpu_ns,
			    "%s %s of %s took %s of CPU (%s), %s each. %s",
			    format_count(command->count).text,
			    are_copies ? "forked copies" : "starts", name,
			    format_duration(command->cpu_ns).text,
			    format_share(command->cpu_ns, report->totals.cpu_ns).text,
			    format_duration(each_ns).text,
			    are_copies ? remedy_for_copies(report, i)
				       : "Give each run more of the work, or keep one running.");
	}
}

static void find_sleep(struct report *report)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&report->path);
	AUTO(tally_deinit) struct tally by_label = { 0 };
	int64_t asleep_ns = 0;

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		if (segment->reason != WAIT_TIMER || finding_blames_straggler(report, segment))
			continue;
		asleep_ns += segment->end_ns - segment->start_ns;
		tally_add(&by_label, 0, name_of(report, segment),
			  segment->end_ns - segment->start_ns);
	}
	if (!finding_is_worth_telling(asleep_ns, report->job.wall_ns, 0.1))
		return;
	tally_sort(&by_label);
	AUTO_FREE char *name = finding_quote(report, by_label.rows.items[0].item);

	finding_add(report, "sleep", asleep_ns,
		    "The critical path slept on timers for %s (%s of the job), longest in %s. "
		    "Wait for the event itself, or shorten the delay.",
		    format_duration(asleep_ns).text,
		    format_share(asleep_ns, report->job.wall_ns).text, name);
}

static double runnable_threads(const struct report *report)
{
	return ratio(add_known(report->totals.cpu_ns, report->totals.runqueue_ns),
		     report->job.wall_ns);
}

int64_t finding_core_shortage_ns(const struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = report->ranking.whole_path.split.ns[STATE_RUNNABLE];

	/*
	 * Somewhat more work than cores is how cores are kept busy. Queueing behind the rest of the
	 * machine is no fault of the job's, and shows in the table of steps.
	 */
	if (job->cores < 1 || runnable_threads(report) < 1.6 * (double)job->cores ||
	    !finding_is_worth_telling(queued_ns, job->wall_ns, 0.3))
		return 0;
	return queued_ns;
}

int64_t finding_crowded_out_ns(const struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t denied_ns = 0;

	for (int i = 0; i < report->utilisation.count && job->cores > 0; i++) {
		const struct interval *interval = &report->utilisation.intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;
		int64_t unused_ns = scale64(length_ns, job->cores, 1) - interval->cpu_ns;

		denied_ns += clamp64(min64(unused_ns, interval->runnable_ns), 0, length_ns);
	}
	int64_t queued_ns = report->ranking.whole_path.split.ns[STATE_RUNNABLE];

	return finding_is_worth_telling(min64(denied_ns, queued_ns), job->wall_ns, 0.3) ? queued_ns
											: 0;
}

static void find_core_shortage(struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);

	vector_for_each(finding, &report->findings)
		if (!strcmp(finding->kind, "too_many_forks"))
			return;
	if (!queued_ns)
		return;
	finding_add(report, "oversubscribed", queued_ns,
		    "The critical path waited %s for a core (%s of the job): on average %.1f "
		    "threads were runnable on %s %s. Add cores, or run fewer things at once so "
		    "that the longest get ahead.",
		    format_duration(queued_ns).text, format_share(queued_ns, job->wall_ns).text,
		    runnable_threads(report), format_count(job->cores).text,
		    plural(job->cores, "core", "cores"));
}

static void find_costly_forks(struct report *report)
{
	const struct process *worst = report->tree.processes.items;

	vector_for_each(process, &report->tree.processes)
		if (process->fork_cost_ns > worst->fork_cost_ns)
			worst = process;
	if (!worst || !finding_is_worth_telling(worst->fork_cost_ns, report->job.wall_ns, 0.05) ||
	    worst->fork_cost_ns / worst->fork_count < MILLISECOND)
		return;
	AUTO_FREE char *name = finding_quote(report, worst->label);
	AUTO_FREE char *size =
		is_known(worst->peak_rss_bytes)
			? xasprintf(" of %s", format_size(worst->peak_rss_bytes).text)
			: xstrdup("");

	finding_add(report, "costly_forks", worst->fork_cost_ns,
		    "%s spent %s (%s of the job) in %s %s, %s each, copying the page tables%s. "
		    "Use posix_spawn or vfork, or fork from a small helper.",
		    name, format_duration(worst->fork_cost_ns).text,
		    format_share(worst->fork_cost_ns, report->job.wall_ns).text,
		    format_count(worst->fork_count).text,
		    plural(worst->fork_count, "fork", "forks"),
		    format_duration(worst->fork_cost_ns / worst->fork_count).text, size);
}

/* CPU that is no process's, or that of one whose arguments are unknown. */
static int64_t cpu_out_of_sight_ns(const struct report *report)
{
	int64_t unseen_ns = report->totals.unattributed_cpu_ns;

	vector_for_each(process, &report->tree.processes)
		if (process->argv == NO_ID)
			unseen_ns = add_known(unseen_ns, process->own.cpu_ns);
	return unseen_ns;
}

static char *capture_list(int sources)
{
	struct buffer list = { 0 };

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		if (sources & 1 << i)
			buffer_printf(&list, "%s%s", list.size ? "," : "", capture_source_name(i));
	return buffer_release(&list);
}

static void find_cpu_out_of_sight(struct report *report)
{
	int64_t unseen_ns = cpu_out_of_sight_ns(report);

	if (report->job.sources & CAPTURE_PTRACE || !report->job.is_complete ||
	    gaps_find(&report->gaps, "damaged") ||
	    !finding_is_worth_telling(unseen_ns, report->totals.cpu_ns, 0.1))
		return;
	AUTO_FREE char *list = capture_list(report->job.sources | CAPTURE_PTRACE);

	finding_add(
		report, "out_of_sight", unseen_ns,
		"%s of CPU (%s) went to processes that were unseen, or seen without their "
		"arguments. `--capture %s` sees every process, but setuid programs such as sudo "
		"then run without privilege, and gdb, strace and LeakSanitizer fail.%s",
		format_duration(unseen_ns).text,
		format_share(unseen_ns, report->totals.cpu_ns).text, list,
		gaps_find(&report->gaps, "hidden_setuid")
			? " This job ran a setuid program, so start it with "
			  "`sudo longpole run --user NAME`."
			: "");
}

static int by_falling_cost(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare64(b->cost_ns, a->cost_ns) ?: strcmp(a->message, b->message);
}

void findings_sort(finding_list *findings)
{
	vector_sort(findings, by_falling_cost);
}

void findings_derive(struct report *report)
{
	if (report->playbook.parts)
		findings_derive_playbook(report);
	findings_derive_serial(report);
	find_many_starts(report);
	find_sleep(report);
	find_core_shortage(report);
	find_costly_forks(report);
	find_cpu_out_of_sight(report);
	findings_sort(&report->findings);
}

void findings_deinit(finding_list *findings)
{
	vector_for_each(finding, findings)
		free(finding->message);
	vector_deinit(findings);
}
