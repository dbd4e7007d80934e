#include "analysis/findings/machine/queueing.h"

bool queueing_test(const struct report *report, const struct segment *segment, const void *context)
{
	return segment->state == STATE_RUNNABLE && segment->thread != NO_ID &&
	       !segment_is_remote(report->tree, segment);
}

int64_t queueing_gain_ns(const struct report *report, int64_t cores)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	int64_t gain_ns = 0;

	for (int i = 0; i < utilisation->count && cores > 0; i++) {
		const struct interval *interval = &utilisation->intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;
		int64_t wanted_ns =
			min64(interval_demand_ns(interval), scale64(length_ns, cores, 1));

		if (wanted_ns > interval->cpu_ns)
			gain_ns += scale64(length_ns, wanted_ns - interval->cpu_ns,
					   max64(wanted_ns, length_ns));
	}
	return gain_ns;
}

string_id queueing_top_label(const struct report *report, const struct findings *findings,
			     segment_test *test, const void *context)
{
	AUTO(tally_deinit) struct tally by_label = { 0 };

	report_for_each_segment(segment, report)
		if (test(report, segment, context))
			tally_add(
				&by_label, 0,
				programs_at(report->tree, segment->thread, segment->start_ns).label,
				claims_open_ns(&findings->claims, segment->start_ns,
					       segment->end_ns));
	tally_sort(&by_label);
	return by_label.rows.count ? by_label.rows.items[0].item : NO_ID;
}

char *queueing_cgroup(const struct report *report, string_id name)
{
	AUTO_FREE char *quoted = name == NO_ID ? NULL : finding_quote(report, name);

	return quoted ? xasprintf("cgroup %s", quoted) : xstrdup("its cgroup");
}
