/* The tables that say when, and in which cgroups, the samples fell. */
#include "output/tables/tables.h"

static void write_windows(const struct report *report, struct row_sink *sink)
{
	vector_for_each(window, &report->of_samples->windows.all)
		ADD_ROW(sink, cell_text(report, window->name), cell_number(window->start_ns),
			cell_number(window->end_ns), cell_boolean(window->is_complete),
			cell_number(report->profile->sampled.count ? window->sample_count
								   : UNKNOWN),
			cell_number(window->cpu_ns), cell_text(report, window->busiest));
}

const struct table windows_table = { "windows", KIND(REPORT_SAMPLES),
				     COLUMNS("name", "start_ns", "end_ns", "complete", "samples",
					     "cpu_ns", "busiest"),
				     write_windows };

static void write_cgroups(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_samples->cgroup_use.cgroups.rows)
		ADD_ROW(sink, cell_text(report, row->item), cell_number(row->count),
			cell_number(row->sum));
}

const struct table cgroups_table = { "cgroups", KIND(REPORT_SAMPLES),
				     COLUMNS("name", "samples", "cpu_ns"), write_cgroups };

static void write_cgroup_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_samples->cgroup_use.commands.rows)
		ADD_ROW(sink, cell_text(report, row->group), cell_command(report, row->item),
			cell_number(row->count), cell_number(row->sum));
}

const struct table cgroup_commands_table = { "cgroup_commands", KIND(REPORT_SAMPLES),
					     COLUMNS("cgroup", "command", "samples", "cpu_ns"),
					     write_cgroup_commands };
