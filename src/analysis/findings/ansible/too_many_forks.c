/* More forks ran at once than there were cores for. */
#include "analysis/findings/price.h"

void find_too_many_forks(const struct report *report, struct findings *findings)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);

	if (!queued_ns || !finding_blames_forks(report))
		return;
	finding_add(
		findings, queued_ns,
		"%s forks shared %s %s, and the critical path waited %s for one (%s of the job). "
		"More forks cannot help and fewer would do: add cores, or cut the CPU that each "
		"task needs here.",
		format_count(report->spans->most_forks_in_use).text, format_count(job->cores).text,
		plural(job->cores, "core", "cores"), format_duration(queued_ns).text,
		format_share(queued_ns, job->wall_ns).text);
	/* Fewer forks would save nothing, so this is for a core each. */
	finding_set_price(findings,
			  price_of(report, &(struct scenario){ report->spans->most_forks_in_use },
				   queued_ns));
}
