#include "output/tables/windows.h"

void table_write_windows(const struct report *report, struct row_sink *sink)
{
	vector_for_each(window, &report->of_samples->windows.all)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, window->name),
			cell_number(window->start_ns), cell_number(window->end_ns),
			cell_boolean(window->is_complete),
			cell_number(report->profile->sampled.count ? window->sample_count
								   : UNKNOWN),
			cell_number(window->cpu_ns),
			cell_interned(report, CELL_TEXT, window->busiest));
}

void table_write_cgroups(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_samples->cgroup_use.cgroups.rows)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, row->item), cell_number(row->count),
			cell_number(row->sum));
}

void table_write_cgroup_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_samples->cgroup_use.commands.rows)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, row->group),
			cell_interned(report, CELL_TEXT,
				      report->ranking->commands.items[row->item].name),
			cell_number(row->count), cell_number(row->sum));
}
