/* Hosts waited for a free fork while the cores were idle. */
#include "analysis/ansible/settings.h"
#include "analysis/findings/ansible/forks.h"
#include "analysis/findings/price.h"

/* The controller keeps a few files open for each, and the usual limit is 1,024. */
#define MOST_FORKS 200
#define MOST_FORKS_IN_UNKNOWN_MEMORY 50
#define SSH_BYTES (INT64_C(16) << 20)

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

/* A worker shares pages with the controller at first, but Python soon writes to most of them. */
static int64_t forks_that_fit(const struct report *report)
{
	const struct machine *machine = &report->of_job->machine;
	int64_t room_bytes = machine->figures.available_bytes, each_bytes = UNKNOWN;

	vector_for_each(limit, &machine->memory_limits)
		if (limit->figures.limit_bytes > 0)
			room_bytes =
				min64(known_or(room_bytes, INT64_MAX), limit->figures.limit_bytes);
	vector_for_each(task, &report->groups->by[BY_TASK])
		each_bytes = max64(each_bytes, task->load.peak_rss_bytes);
	if (!is_known(room_bytes) || !is_known(each_bytes))
		return MOST_FORKS_IN_UNKNOWN_MEMORY;
	return min64(room_bytes / 4 * 3 / add_known(each_bytes, SSH_BYTES), MOST_FORKS);
}

/* The fewest that save nine tenths of what `most` would. Beyond that the cores or the controller
 * are full. */
static int64_t enough_forks(const struct report *report, int64_t too_few, int64_t most)
{
	int64_t wanted_ns = forks_saving_ns(report, most) / 10 * 9;

	while (most - too_few > 1) {
		int64_t middle = too_few + (most - too_few) / 2;

		*(forks_saving_ns(report, middle) >= wanted_ns ? &most : &too_few) = middle;
	}
	return most;
}

/* A task with a limit of its own was throttled on purpose. */
static int64_t unthrottled_wait_ns(const struct report *report, int64_t forks)
{
	int64_t waited_ns = 0;

	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_TASK && !is_known(span->forks) &&
		    known_or(setting_number(report->spans, span, SETTING_THROTTLE), INT64_MAX) >
			    forks)
			waited_ns = add_known(waited_ns, span->load.slot_wait_ns);
	return waited_ns;
}

void find_too_few_forks(const struct report *report, struct findings *findings)
{
	int64_t host_count = (int64_t)report->groups->by[BY_HOST].count;
	int64_t forks = report->spans->most_forks_in_use;
	int64_t waited_ns = unthrottled_wait_ns(report, forks);
	int64_t each_ns = waited_ns / max64(host_count, 1);
	int64_t most = min64(host_count, forks_that_fit(report));
	double busy_share = busy_share_in_plays(report);

	/* Cores that the job left alone may have been busy with other work. */
	if (finding_core_shortage_ns(report) || !replay_is_usable(&report->of_job->replay))
		return;
	if (busy_share > 0.7 || most <= forks ||
	    !cost_is_notable(each_ns, report->job.wall_ns, 0.1))
		return;
	int64_t enough = enough_forks(report, forks, most);
	AUTO_FREE char *advice = forks_advice(report, enough);

	finding_add(findings, each_ns,
		    "With %s %s for %s hosts, a host waited %s for a free one on average "
		    "(%s%s), while the cores were %.0f%% busy. %s.",
		    format_count(forks).text, plural(forks, "fork", "forks"),
		    format_count(host_count).text, format_duration(each_ns).text,
		    finding_share(report, each_ns).text,
		    waited_ns < report->of_job->playbook.slot_wait_ns ? ", throttled tasks aside"
								      : "",
		    100 * busy_share, advice);
	finding_set_price(findings, forks_saving_ns(report, enough));
}
