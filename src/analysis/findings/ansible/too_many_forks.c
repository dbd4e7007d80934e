/* The host that took longest shared the cores with others that could have waited. */
#include "analysis/findings/ansible/forks.h"
#include "analysis/findings/price.h"

void find_too_many_forks(const struct report *report, struct findings *findings)
{
	int64_t queued_ns = report->ranking->local_queued_ns;
	int64_t in_use = report->spans->most_forks_in_use, best = 0, best_ns = 0;

	if (!finding_blames_forks(report) || !finding_is_worthwhile(report, queued_ns))
		return;
	for (int64_t forks = in_use * 2 / 3; forks >= 2; forks = forks * 3 / 4) {
		int64_t saving_ns = forks_saving_ns(report, forks);

		/* Of two that are alike, the smaller change is safer. */
		if (saving_ns > best_ns + best_ns / 10) {
			best = forks;
			best_ns = saving_ns;
		}
	}
	if (!finding_is_worthwhile(report, best_ns))
		return;
	AUTO_FREE char *advice = forks_advice(report, best);

	finding_add(findings, queued_ns,
		    "%s forks shared %s %s, so the hosts that took longest waited %s for one. %s.",
		    format_count(in_use).text, format_count(report->job.cores).text,
		    plural(report->job.cores, "core", "cores"),
		    finding_time(report, queued_ns).text, advice);
	finding_set_price(findings, best_ns);
}
