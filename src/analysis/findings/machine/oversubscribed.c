/*
 * The job ran more at once than it had cores for. By itself that only keeps the cores busy, so
 * this looks for the ways in which it loses time.
 */
#include "analysis/findings/machine/queueing.h"
#include "analysis/findings/subtrees.h"

/* With the caches that it leaves cold. */
#define SWITCH_NS (5 * MICROSECOND)

/* Many programs load such a library, and give its threads nothing to do. */
static bool has_busy_pool(const struct report *report, process_id id)
{
	return resources_of(&report->of_job->resources, id).thread_pool != NO_ID &&
	       process_load(report, id) >= 1.3;
}

/* The spinning is in the running time too, where it would pass for a hot function. */
static bool is_of_busy_pool(const struct report *report, const struct segment *segment,
			    const void *context)
{
	return segment->thread != NO_ID &&
	       has_busy_pool(report, segment_process(report->tree, segment));
}

/* The process with a busy pool that used most CPU; or NULL, unless such ones used half of all. */
static const struct process_resources *largest_pool(const struct report *report)
{
	const struct process *processes = report->tree->processes.items;
	const struct process_resources *largest = NULL;
	int64_t cpu_ns = 0;

	vector_for_each(entry, &report->of_job->resources.all) {
		if (!has_busy_pool(report, entry->process))
			continue;
		cpu_ns = add_known(cpu_ns, processes[entry->process].own.cpu_ns);
		if (!largest ||
		    processes[entry->process].own.cpu_ns > processes[largest->process].own.cpu_ns)
			largest = entry;
	}
	return cpu_ns >= report->of_job->totals.cpu_ns / 2 ? largest : NULL;
}

static int64_t pools_at(const struct report *report, int64_t time_ns)
{
	int64_t count = 0;

	vector_for_each(entry, &report->of_job->resources.all) {
		const struct process *process = &report->tree->processes.items[entry->process];

		count += process->start_ns <= time_ns &&
			 time_ns <= known_or(process->end_ns, INT64_MAX) &&
			 has_busy_pool(report, entry->process);
	}
	return count;
}

/* The most that had a busy pool at once, at a few points in the life of one. */
static int64_t pools_beside(const struct report *report, process_id id)
{
	int64_t quarter_ns = process_life_ns(report, id) / 4, most = 1;

	for (int i = 1; i < 4; i++)
		most = max64(most, pools_at(report, report->tree->processes.items[id].start_ns +
							    i * quarter_ns));
	return most;
}

static bool find_thread_pools(const struct report *report, struct findings *findings,
			      int64_t queued_ns)
{
	const struct job_report *job = report->of_job;
	const struct process_resources *largest = largest_pool(report);

	if (!largest)
		return false;
	int64_t workers = pools_beside(report, largest->process);
	bool is_alone = workers == 1;

	if (is_alone && largest->figures.thread_count / 2 < report->job.cores)
		return false;
	string_id label = job->tree.processes.items[largest->process].label;
	AUTO_FREE char *name = finding_quote(report, label);
	AUTO_FREE char *who = is_alone ? xasprintf("%s", name)
				       : xasprintf("%s runs of %s at once each",
						   format_count(workers).text, name);
	struct finding *finding = finding_add(
		findings, queued_ns,
		"%s had %s threads in a pool of %s, on %s %s, and the critical path waited %s for "
		"a core (%s). Such threads spin while they wait for each other, which "
		"likely wasted much of the CPU. Set `OMP_NUM_THREADS=%s`, which OpenMP and "
		"OpenBLAS both obey.",
		who, format_count(largest->figures.thread_count).text,
		strings_get(&report->strings, largest->thread_pool).data,
		format_count(report->job.cores).text, plural(report->job.cores, "core", "cores"),
		format_duration(queued_ns).text, finding_share(report, queued_ns).text,
		format_count(max64(report->job.cores / workers, 1)).text);

	finding->subject = finding_subject(report, label);
	finding_claim(report, findings, is_of_busy_pool, NULL);
	return true;
}

static bool find_switching(const struct report *report, struct findings *findings)
{
	const struct job_report *job = report->of_job;
	int64_t count = 0;

	vector_for_each(entry, &job->resources.all)
		count = add_known(count, entry->figures.involuntary_switches);
	int64_t cost_ns = min64(scale64(count, SWITCH_NS, 1), job->totals.cpu_ns / 2);
	int64_t saving_ns = cost_ns / report->job.cores;

	if (ratio(saving_ns, report->job.wall_ns) < 0.2 ||
	    !finding_is_worthwhile(report, saving_ns))
		return false;
	struct finding *finding = finding_add(
		findings, saving_ns,
		"On average %.1f threads were runnable on %s %s, and they preempted each other %s "
		"times, which likely took %s of CPU. Run about one for each core.",
		finding_runnable_threads(report), format_count(report->job.cores).text,
		plural(report->job.cores, "core", "cores"), format_count(count).text,
		format_duration(cost_ns).text);

	finding->subject =
		finding_subject(report, queueing_top_label(report, findings, queueing_test, NULL));
	finding->saving_ns = saving_ns;
	return true;
}

static bool is_queueing_of(const struct report *report, const struct segment *segment,
			   const void *process)
{
	return queueing_test(report, segment, NULL) &&
	       segment_process(report->tree, segment) == *(const process_id *)process;
}

static process_id longest_queued(const struct report *report)
{
	AUTO(tally_deinit) struct tally by_process = { 0 };

	report_for_each_segment(segment, report)
		if (queueing_test(report, segment, NULL))
			tally_add(&by_process, 0, segment_process(report->tree, segment),
				  segment->end_ns - segment->start_ns);
	tally_sort(&by_process);
	return by_process.rows.count ? by_process.rows.items[0].item : NO_ID;
}

/* In a process's life, from when the job first had more runnable threads than cores. */
struct crowding {
	int64_t crowded_ns; /* for which it had */
	int64_t spare_ns;   /* of each core, that it did not ask for */
};

static struct crowding crowding_of(const struct report *report, const struct process *process)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	struct crowding crowding = { 0 };

	for (int i = 0; i < utilisation->count; i++) {
		const struct interval *interval = &utilisation->intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;
		int64_t wanted_ns = interval_demand_ns(interval) / report->job.cores;

		if (interval->end_ns <= process->start_ns ||
		    interval->start_ns >= known_or(process->end_ns, INT64_MAX))
			continue;
		if (ratio(wanted_ns, length_ns) >= 1.25)
			crowding.crowded_ns += length_ns;
		else if (crowding.crowded_ns)
			crowding.spare_ns += max64(length_ns - wanted_ns, 0);
	}
	return crowding;
}

/* The longest step shared its core with the others, and then went on alone. */
static void find_starved_step(const struct report *report, struct findings *findings)
{
	process_id id = longest_queued(report);

	if (id == NO_ID || finding_is_of_ansible(report, id))
		return;
	const struct process *process = &report->tree->processes.items[id];
	struct crowding crowding = crowding_of(report, process);
	int64_t queued_ns = finding_open_ns(report, findings, is_queueing_of, &id);
	int64_t saving_ns = min64(queued_ns, min64(crowding.crowded_ns, crowding.spare_ns));

	/* A process with many threads may have queued behind its own. */
	if (!finding_is_worthwhile(report, saving_ns) ||
	    ratio(queued_ns, process_life_ns(report, id)) < 0.2 || process_load(report, id) > 1.1)
		return;
	AUTO_FREE char *name = finding_quote(report, process->label);
	struct finding *finding = finding_add(
		findings, queued_ns,
		"%s waited %s for a core (%s) behind shorter work, and then went on "
		"while cores were idle. Start it first, and run no more than %s at once, so that "
		"it has a core to itself.",
		name, format_duration(queued_ns).text, finding_share(report, queued_ns).text,
		format_count(report->job.cores).text);

	finding->subject = finding_subject(report, process->label);
	finding->saving_ns = saving_ns;
	finding_claim(report, findings, is_queueing_of, &id);
}

void find_oversubscribed(const struct report *report, struct findings *findings)
{
	if (report->job.cores < 1 || finding_blames_forks(report) ||
	    !finding_is_worthwhile(report, report->ranking->local_queued_ns))
		return;
	int64_t queued_ns = min64(finding_core_shortage_ns(report),
				  finding_open_ns(report, findings, queueing_test, NULL));

	if (!finding_is_worthwhile(report, queued_ns) ||
	    !(find_thread_pools(report, findings, queued_ns) || find_switching(report, findings)))
		find_starved_step(report, findings);
}
