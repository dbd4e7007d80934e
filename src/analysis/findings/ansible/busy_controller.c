/* The controller took long to prepare tasks, one host at a time. */
#include "analysis/findings/price.h"

/* The controller sheds half of that work. */
static double less_busy(const struct report *report, const struct process *process,
			const void *cost_ns)
{
	int64_t shed_ns = *(const int64_t *)cost_ns / 2;

	return report->of_job->playbook.parts[process - report->tree->processes.items] ==
			       PART_CONTROLLER
		       ? 1 - ratio(shed_ns,
				   max64(report->of_job->playbook.controller_cpu_ns, 2 * shed_ns))
		       : 1;
}

void find_busy_controller(const struct report *report, struct findings *findings)
{
	AUTO(tally_deinit) struct tally before_task = { 0 };
	int64_t cost_ns = 0, preparing_ns = 0;

	report_for_each_segment(segment, report) {
		const struct span *span = spans_at(report->spans, segment->span);

		if (span && span->task != NO_ID) {
			tally_add(&before_task, 0,
				  groups_index_of(report->groups,
						  spans_at(report->spans, span->task)),
				  preparing_ns);
			cost_ns += preparing_ns;
			preparing_ns = 0;
		} else if (span && span->playbook != NO_ID && segment->state != STATE_RUNNABLE) {
			preparing_ns += claims_open_ns(&findings->claims, segment->start_ns,
						       segment->end_ns);
		}
	}
	if (cost_ns < 5 * LEAST_COST || !cost_is_notable(cost_ns, report->job.wall_ns, 0.25))
		return;
	tally_sort(&before_task);
	const struct tally_row *worst = before_task.rows.items;
	AUTO_FREE char *name =
		finding_quote(report, report->groups->by[BY_TASK].items[worst->item].label);

	finding_add(findings, cost_ns,
		    "The controller spent %s preparing tasks for one host at a "
		    "time, %s of it for %s. Even a skipped task costs that: put conditional "
		    "tasks behind `include_tasks`, and keep lookups out of task names.",
		    finding_time(report, cost_ns).text, format_duration(worst->sum).text, name);
	finding_set_price(findings, price_of_processes(report, less_busy, &cost_ns, cost_ns / 2));
}
