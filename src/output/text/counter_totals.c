/* The counters of several windows, added up. */
#include "output/text/counters.h"
#include "output/text/sections.h"

static string_id target_of(const struct counter *counter)
{
	return counter->cgroup == NO_ID ? counter->scope : counter->cgroup;
}

/* Of the targets that have most of the first event. */
void section_counter_totals(struct printer *printer, const struct report *report, size_t top)
{
	const counter_list *totals = &report->of_samples->windows.counter_totals;
	AUTO(tally_deinit) struct tally targets = { 0 };
	AUTO(map_deinit) struct map is_shown = { 0 };
	counter_list shown = { 0 };

	vector_for_each(total, totals)
		tally_add(&targets, 0, target_of(total),
			  total->event == totals->items->event ? total->figures.value : UNKNOWN);
	tally_sort(&targets);
	for (size_t i = 0; i < targets.rows.count && i < top; i++)
		map_put(&is_shown, targets.rows.items[i].item, true);
	vector_for_each(total, totals)
		if (map_get(&is_shown, target_of(total)) != NO_ID)
			vector_push(&shown, *total);
	counters_write_list(printer, report, &shown, false);
	print_more_of(printer, targets.rows.count, top, "target");
	vector_deinit(&shown);
}
