/* A task ran its module once for each of many items. */
#include "analysis/findings/price.h"

/* The module runs once on each host. */
static double in_one_run(const struct report *report, const struct process *process,
			 const void *context)
{
	const struct tally_row *items = context;
	const struct span *task = spans_task_of(report->spans, process->span);

	return task && groups_index_of(report->groups, task) == items->group
		       ? ratio(report->groups->by[BY_TASK].items[items->group].count, items->count)
		       : 1;
}

void find_slow_loop(const struct report *report, struct findings *findings)
{
	enum {
		LEAST_ITEMS = 5
	};
	AUTO(tally_deinit) struct tally items = { 0 };

	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_ITEM && span->task != NO_ID)
			tally_add(&items,
				  groups_index_of(report->groups,
						  spans_at(report->spans, span->task)),
				  0, span_length_ns(span));
	vector_for_each(row, &items.rows) {
		const struct group *task = &report->groups->by[BY_TASK].items[row->group];
		int64_t cost_ns = task->load.critical_ns;

		if (row->count / task->count < LEAST_ITEMS ||
		    !cost_is_notable(cost_ns, report->job.wall_ns, 0.15))
			continue;
		AUTO_FREE char *name = finding_quote(report, task->name);

		finding_add(findings, cost_ns,
			    "%s took %s to loop over %s items a host, %s each. Give "
			    "the module the whole list at once, or run the items with `async`.",
			    name, finding_time(report, cost_ns).text,
			    format_count(row->count / task->count).text,
			    format_duration(row->sum / row->count).text);
		finding_set_price(
			findings,
			price_of_processes(report, in_one_run, row,
					   cost_ns - scale64(cost_ns, task->count, row->count)));
	}
}
