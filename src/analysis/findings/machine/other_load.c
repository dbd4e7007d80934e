/* Other programs, or a hypervisor, took the cores that the job was waiting for. */
#include "analysis/findings/machine/queueing.h"

/* A shared machine always has some other work, and that is no news. */
#define LEAST_SHARE 0.3

/* The highest of those that did much of the job's work, or 0. */
static int64_t nice_level(const struct job_report *job)
{
	int64_t level = 0;

	vector_for_each(entry, &job->resources.all)
		if (job->tree.processes.items[entry->process].own.cpu_ns > job->totals.cpu_ns / 100)
			level = max64(level, entry->figures.priority - NORMAL_PRIORITY);
	return level;
}

static char *remedy(const struct job_report *job)
{
	int64_t level = nice_level(job);

	if (job->machine.figures.stolen_ns > job->machine.other_cpu_ns / 2)
		return xstrdup("Most of that was stolen by the hypervisor: use a virtual machine "
			       "with cores of its own.");
	if (level)
		return xasprintf("The job gave way to it at nice level %s: run it without `nice`, "
				 "or on a quieter machine.",
				 format_count(level).text);
	return xstrdup("Stop that work, or run the job on a quieter machine.");
}

/*
 * It claims nothing. Less work also queues less, so the job's own faults count the same queueing,
 * and whichever remedy would save more comes first.
 */
void find_other_load(const struct report *report, struct findings *findings)
{
	const struct job_report *job = report->of_job;
	int64_t other_ns = job->machine.other_cpu_ns, wall_ns = report->job.wall_ns;
	int64_t gain_ns = min64(other_ns, queueing_gain_ns(report, report->job.cores));

	if (!cost_is_notable(gain_ns, wall_ns, LEAST_SHARE))
		return;
	int64_t queued_ns = finding_open_ns(report, findings, queueing_test, NULL);
	int64_t saving_ns = min64(gain_ns, queued_ns);
	int64_t cpus = job->machine.figures.allowed_cpus;

	if (!cost_is_notable(saving_ns, wall_ns, LEAST_SHARE))
		return;
	AUTO_FREE char *advice = remedy(job);
	struct finding *finding = finding_add(
		findings, queued_ns,
		"Other load on the machine, outside the job, kept %s of its %s %s busy, and the "
		"critical path waited %s for a core (%s). %s",
		format_cpus(min64(other_ns, scale64(wall_ns, max64(cpus, 1), 1)), wall_ns).text,
		format_count(cpus).text, plural(cpus, "CPU", "CPUs"),
		format_duration(queued_ns).text, finding_share(report, queued_ns).text, advice);

	finding->subject =
		finding_subject(report, queueing_top_label(report, findings, queueing_test, NULL));
	finding->saving_ns = saving_ns;
}
