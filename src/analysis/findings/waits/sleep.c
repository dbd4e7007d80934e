/* The critical path slept on timers. */
#include "analysis/findings/finder.h"

/* A worker is better known by its task. */
static string_id name_of(const struct report *report, const struct segment *segment)
{
	process_id id = report->tree->threads.items[segment->thread].process;
	const struct span *task = spans_task_of(report->spans, segment->span);

	return task && task->worker == id
		       ? task->texts[TEXT_NAME]
		       : programs_at(report->tree, segment->thread, segment->start_ns).label;
}

void find_sleep(const struct report *report, struct findings *findings)
{
	AUTO(tally_deinit) struct tally by_label = { 0 };
	int64_t asleep_ns = 0;

	report_for_each_segment(segment, report) {
		if (segment->reason != WAIT_TIMER || finding_blames_straggler(report, segment))
			continue;
		asleep_ns += segment->end_ns - segment->start_ns;
		tally_add(&by_label, 0, name_of(report, segment),
			  segment->end_ns - segment->start_ns);
	}
	if (!cost_is_notable(asleep_ns, report->job.wall_ns, 0.1))
		return;
	tally_sort(&by_label);
	AUTO_FREE char *name = finding_quote(report, by_label.rows.items[0].item);

	finding_add(findings, asleep_ns,
		    "The critical path slept on timers for %s (%s of the job), longest in %s. "
		    "Wait for the event itself, or shorten the delay.",
		    format_duration(asleep_ns).text,
		    format_share(asleep_ns, report->job.wall_ns).text, name);
}
