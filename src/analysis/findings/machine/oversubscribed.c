/* The job ran more at once than it had cores for. */
#include "analysis/findings/finder.h"

void find_oversubscribed(const struct report *report, struct findings *findings)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);

	if (!queued_ns || finding_blames_forks(report))
		return;
	finding_add(findings, queued_ns,
		    "The critical path waited %s for a core (%s of the job): on average %.1f "
		    "threads were runnable on %s %s. Add cores, or run fewer things at once so "
		    "that the longest get ahead.",
		    format_duration(queued_ns).text, format_share(queued_ns, job->wall_ns).text,
		    finding_runnable_threads(report), format_count(job->cores).text,
		    plural(job->cores, "core", "cores"));
}
