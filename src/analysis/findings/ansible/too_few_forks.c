/* Hosts waited for a free fork while the cores were idle. */
#include "analysis/findings/price.h"

/* The share of the cores that the whole job used while a playbook ran; 1 if that is unknown. */
static double busy_share_in_plays(const struct report *report)
{
	int64_t first_ns = INT64_MAX, last_ns = 0, cpu_ns = 0, length_ns = 0;

	vector_for_each(span, &report->spans->all) {
		if (span->kind == SPAN_PLAYBOOK) {
			first_ns = min64(first_ns, span->start_ns);
			last_ns = max64(last_ns, span->end_ns);
		}
	}
	for (int i = 0; i < report->of_job->utilisation.count; i++) {
		const struct interval *interval = &report->of_job->utilisation.intervals[i];

		if (interval->end_ns > first_ns && interval->start_ns < last_ns) {
			cpu_ns = add_known(cpu_ns, interval->cpu_ns);
			length_ns += interval->end_ns - interval->start_ns;
		}
	}
	return length_ns && report->job.cores > 0
		       ? ratio(cpu_ns, length_ns) / (double)report->job.cores
		       : 1;
}

void find_too_few_forks(const struct report *report, struct findings *findings)
{
	int64_t host_count = (int64_t)report->groups->by[BY_HOST].count;
	int64_t forks = report->spans->most_forks_in_use, waited_ns = 0;
	double busy_share = busy_share_in_plays(report);

	/* A task with a limit of its own was throttled on purpose. */
	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_TASK && !is_known(span->forks))
			waited_ns = add_known(waited_ns, span->load.slot_wait_ns);
	int64_t each_ns = waited_ns / max64(host_count, 1);

	/* Cores that the job left alone may have been busy with other work. */
	if (finding_core_shortage_ns(report))
		return;
	if (busy_share > 0.7 || !cost_is_notable(each_ns, report->job.wall_ns, 0.1))
		return;
	finding_add(findings, each_ns,
		    "With %s %s for %s hosts, a host waited %s for a free one on average "
		    "(%s of the job%s), while the cores were %.0f%% busy. Raise `forks`.",
		    format_count(forks).text, plural(forks, "fork", "forks"),
		    format_count(host_count).text, format_duration(each_ns).text,
		    format_share(each_ns, report->job.wall_ns).text,
		    waited_ns < report->of_job->playbook.slot_wait_ns ? ", throttled tasks aside"
								      : "",
		    100 * busy_share);
	finding_set_price(
		findings,
		price_of(report, &(struct scenario){ .forks = max64(host_count, forks) }, each_ns));
}
