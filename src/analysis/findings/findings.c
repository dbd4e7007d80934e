#include "analysis/findings/findings.h"

#include <string.h>

#include "analysis/report.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_NAME 48

bool finding_is_worth_telling(int64_t cost_ns, int64_t whole_ns, double least_share)
{
	return cost_ns >= LEAST_COST && ratio(cost_ns, whole_ns) >= least_share;
}

struct finding *finding_add(struct report *report, const char *kind, int64_t wall_ns,
			    const char *format, ...)
{
	struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	/* It may be an estimate, and the job cannot have lost more than it took. */
	wall_ns = min64(wall_ns, known_or(report->job.wall_ns, INT64_MAX));
	vector_push(&report->findings,
		    (struct finding){ kind, buffer_detach(&message), wall_ns, wall_ns });
	return &report->findings.items[report->findings.count - 1];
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

	return task && task->worker == id
		       ? task->texts[TEXT_NAME]
		       : programs_at(&report->tree, segment->thread, segment->start_ns).label;
}

bool finding_is_run_of(const struct report *report, string_id name, const char *programs)
{
	struct bytes text = strings_get(&report->tree.strings, name);

	return text_is_one_of(text_take_until(&text, ' '), programs);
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
	struct program forker =
		programs_main_of(&report->tree, (process_id)(worst - report->tree.processes.items));
	AUTO_FREE char *name = finding_quote(report, forker.label);
	/* Several of its threads may have forked at once. */
	int64_t cost_ns = min64(worst->fork_cost_ns, report->job.wall_ns);
	AUTO_FREE char *size =
		program_is_last(&forker) && is_known(worst->peak_rss_bytes)
			? xasprintf(" of %s", format_size(worst->peak_rss_bytes).text)
			: xstrdup("");

	finding_add(report, "costly_forks", cost_ns,
		    "%s spent %s (%s of the job) in %s %s, %s each, copying the page tables%s. "
		    "Use posix_spawn or vfork, or fork from a small helper.",
		    name, format_duration(cost_ns).text,
		    format_share(cost_ns, report->job.wall_ns).text,
		    format_count(worst->fork_count).text,
		    plural(worst->fork_count, "fork", "forks"),
		    format_duration(worst->fork_cost_ns / worst->fork_count).text, size);
}

/* CPU that is no process's, or that of one whose arguments are unknown. */
static int64_t cpu_out_of_sight_ns(const struct process *process)
{
	return add_known(process->unattributed_cpu_ns,
			 process->argv == NO_ID ? process->last_program_cpu_ns : 0);
}

static char *capture_list(int sources)
{
	struct buffer list = { 0 };

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		if (sources & 1 << i)
			buffer_printf(&list, "%s%s", list.size ? "," : "", capture_source_name(i));
	return buffer_detach(&list);
}

static void find_cpu_out_of_sight(struct report *report)
{
	int64_t unseen_ns = 0, wall_ns = 0;

	vector_for_each(process, &report->tree.processes) {
		int64_t cpu_ns = cpu_out_of_sight_ns(process);

		unseen_ns = add_known(unseen_ns, cpu_ns);
		if (cpu_ns)
			wall_ns = add_known(wall_ns, utilisation_wall_share(&report->utilisation,
									    process, cpu_ns));
	}
	if (report->job.sources & CAPTURE_PTRACE || !report->job.is_complete ||
	    gaps_find(&report->gaps, GAP_DAMAGED) ||
	    !finding_is_worth_telling(unseen_ns, report->totals.cpu_ns, 0.1))
		return;
	AUTO_FREE char *list = capture_list(report->job.sources | CAPTURE_PTRACE);

	struct finding *finding = finding_add(
		report, "out_of_sight", wall_ns,
		"%s of CPU (%s) went to processes that were unseen, or seen without their "
		"arguments. `--capture %s` sees every process, but setuid programs such as sudo "
		"then run without privilege, and gdb, strace and LeakSanitizer fail.%s",
		format_duration(unseen_ns).text,
		format_share(unseen_ns, report->totals.cpu_ns).text, list,
		gaps_find(&report->gaps, GAP_HIDDEN_SETUID)
			? " This job ran a setuid program, so start it with "
			  "`sudo longpole run --user NAME`."
			: "");

	finding->cost_ns = unseen_ns;
}

static int by_falling_cost(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare64(b->wall_ns, a->wall_ns) ?: strcmp(a->message, b->message);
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
	findings_derive_starts(report);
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
