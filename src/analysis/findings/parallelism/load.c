#include "analysis/findings/parallelism/load.h"

#include "analysis/findings/code.h"

bool load_can_be_spread(const struct report *report)
{
	const struct totals *totals = &report->of_job->totals;

	/* CPU that is no process's has only a rough place in time, so cores may only look idle. */
	return report->job.cores >= 2 && report->of_job->utilisation.count &&
	       ratio(totals->unattributed_cpu_ns, totals->cpu_ns) <= 0.1;
}

double load_between(const struct report *report, int64_t start_ns, int64_t end_ns)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	double load = 0;

	utilisation_for_each_in(interval, utilisation, start_ns, end_ns)
		load += interval_load(interval) *
			ratio(interval_overlap_ns(interval, start_ns, end_ns), end_ns - start_ns);
	return load;
}

int64_t load_spread_saving_ns(int64_t work_ns, int64_t cores)
{
	return scale64(work_ns, max64(cores - 1, 0), cores);
}

bool interval_is_serial(const struct interval *interval)
{
	return interval_load(interval) >= 0.5 && interval_load(interval) <= SERIAL_LOAD;
}

char *describe_hot_spot(const struct report *report, const char *lead, string_id name)
{
	AUTO_FREE char *function = finding_hottest_function(report, name);

	return function ? xasprintf("%s %s", lead, function) : xstrdup("");
}
