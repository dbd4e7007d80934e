/* Workers competed for the cores. The remedy is fewer forks, or else more cores. */
#include "analysis/findings/ansible/forks.h"
#include "analysis/findings/price.h"

/* The host that took longest shared the cores with others that could have waited. */
static bool advise_fewer_forks(const struct report *report, struct findings *findings)
{
	int64_t queued_ns = report->ranking->local_queued_ns;
	int64_t in_use = report->spans->most_forks_in_use, best = 0, best_ns = 0;

	if (!finding_is_worthwhile(report, queued_ns))
		return false;
	for (int64_t forks = in_use * 2 / 3; forks >= 2; forks = forks * 3 / 4) {
		int64_t saving_ns = forks_saving_ns(report, forks);

		/* Of two that are alike, the smaller change is safer. */
		if (saving_ns > best_ns + best_ns / 10) {
			best = forks;
			best_ns = saving_ns;
		}
	}
	if (!finding_is_worthwhile(report, best_ns))
		return false;
	AUTO_FREE char *advice = forks_advice(report, best);

	finding_add(findings, queued_ns,
		    "%s forks shared %s %s, so the hosts that took longest waited %s for one. %s.",
		    format_count(in_use).text, format_count(report->job.cores).text,
		    plural(report->job.cores, "core", "cores"),
		    finding_time(report, queued_ns).text, advice);
	finding_set_price(findings, best_ns);
	return true;
}

/* The forks kept the cores full, so only more cores or less work would help. */
static void advise_more_cores(const struct report *report, struct findings *findings)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = finding_core_shortage_ns(report);
	int64_t forks = report->spans->most_forks_in_use;

	if (!queued_ns)
		return;
	finding_add(findings, queued_ns,
		    "%s forks shared %s %s, and the critical path waited %s for one (%s). "
		    "No other number of forks would help: run Ansible on %s cores, or cut the CPU "
		    "that each task needs here.",
		    format_count(forks).text, format_count(job->cores).text,
		    plural(job->cores, "core", "cores"), format_duration(queued_ns).text,
		    finding_share(report, queued_ns).text, format_count(forks).text);
	finding_set_price(findings,
			  price_of(report, &(struct scenario){ .cores = forks }, queued_ns));
}

void find_too_many_forks(const struct report *report, struct findings *findings)
{
	if (finding_blames_forks(report) && !advise_fewer_forks(report, findings))
		advise_more_cores(report, findings);
}
