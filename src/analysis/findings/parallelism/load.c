#include "analysis/findings/parallelism/load.h"

#include "analysis/findings/code.h"

bool load_can_be_spread(const struct report *report)
{
	const struct totals *totals = &report->of_job->totals;

	/* CPU that is no process's has only a rough place in time, so cores may only look idle. */
	return report->job.cores >= 2 && report->of_job->utilisation.count &&
	       ratio(totals->unattributed_cpu_ns, totals->cpu_ns) <= 0.1;
}

static double load_of(const struct interval *interval)
{
	return ratio(add_known(interval->cpu_ns, interval->runnable_ns),
		     interval->end_ns - interval->start_ns);
}

double load_between(const struct report *report, int64_t start_ns, int64_t end_ns)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	double load = 0;

	for (int64_t i = scale64(start_ns, UTILISATION_INTERVALS, report->job.wall_ns);
	     i < utilisation->count && utilisation->intervals[i].start_ns < end_ns; i++) {
		const struct interval *interval = &utilisation->intervals[i];
		int64_t overlap_ns =
			min64(interval->end_ns, end_ns) - max64(interval->start_ns, start_ns);

		load += load_of(interval) * ratio(max64(overlap_ns, 0), end_ns - start_ns);
	}
	return load;
}

int64_t load_spread_saving_ns(int64_t work_ns, int64_t cores)
{
	return scale64(work_ns, max64(cores - 1, 0), cores);
}

bool interval_is_serial(const struct interval *interval)
{
	return load_of(interval) >= 0.5 && load_of(interval) <= SERIAL_LOAD;
}

char *describe_hot_spot(const struct report *report, const char *lead, string_id name)
{
	AUTO_FREE char *function = finding_hottest_function(report, name);

	return function ? xasprintf("%s %s", lead, function) : xstrdup("");
}
