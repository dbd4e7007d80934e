/* The forks kept the cores full, so only more cores or less work would help. */
#include "analysis/findings/price.h"

void find_few_cores(const struct report *report, struct findings *findings)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);
	int64_t forks = report->spans->most_forks_in_use;

	if (!queued_ns || !finding_blames_forks(report) ||
	    finding_was_made(findings, "too_many_forks"))
		return;
	finding_add(
		findings, queued_ns,
		"%s forks shared %s %s, and the critical path waited %s for one (%s of the job). "
		"No other number of forks would help: run Ansible on %s cores, or cut the CPU "
		"that each task needs here.",
		format_count(forks).text, format_count(job->cores).text,
		plural(job->cores, "core", "cores"), format_duration(queued_ns).text,
		format_share(queued_ns, job->wall_ns).text, format_count(forks).text);
	finding_set_price(findings,
			  price_of(report, &(struct scenario){ .cores = forks }, queued_ns));
}
