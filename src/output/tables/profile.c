/* The tables that come from samples. */
#include "output/tables/tables.h"

#define FUNCTION_COLUMNS                                                                  \
	"name", "kind", "module", "file", "self_samples", "total_samples", "self_period", \
		"total_period"

static struct cell text_cell(const struct report *report, string_id id)
{
	return cell_interned(report, CELL_TEXT, id);
}

static struct cell group_cell(const struct report *report, enum hot_grouping grouping, uint32_t id)
{
	if (grouping == HOT_BY_SAMPLED)
		return text_cell(report, report->profile->events.items[id].name);
	if (grouping == HOT_BY_COMMAND)
		return text_cell(report, report->ranking->commands.items[id].name);
	return grouping == HOT_BY_CGROUP ? text_cell(report, id) : cell_id(id);
}

static void write_hotspots(const struct report *report, struct row_sink *sink,
			   enum hot_grouping grouping)
{
	const struct profile *profile = report->profile;
	const struct hot_table *table = grouping == HOT_BY_SAMPLED
						? hotspots_by_event(report->hotspots)
						: &report->hotspots->by[grouping];

	vector_for_each(row, &table->rows) {
		const struct function *function = &profile->functions.items[row->function];
		string_id module = function->module == NO_ID
					   ? NO_ID
					   : profile->modules.items[function->module].path;

		if (function->kind != FRAME_THREAD)
			ADD_ROW(sink, group_cell(report, grouping, row->group),
				text_cell(report, function->name),
				cell_string(frame_kinds[function->kind].name),
				text_cell(report, module), text_cell(report, function->file),
				cell_number(row->self.samples), cell_number(row->total.samples),
				cell_number(row->self.period), cell_number(row->total.period));
	}
}

static void write_functions(const struct report *report, struct row_sink *sink)
{
	write_hotspots(report, sink, HOT_BY_SAMPLED);
}

const struct table functions_table = { "functions", PROFILE_KINDS,
				       COLUMNS("event", FUNCTION_COLUMNS), write_functions };

static void write_command_functions(const struct report *report, struct row_sink *sink)
{
	write_hotspots(report, sink, HOT_BY_COMMAND);
}

const struct table command_functions_table = { "command_functions", PROFILE_KINDS,
					       COLUMNS("command", FUNCTION_COLUMNS),
					       write_command_functions };

static void write_span_functions(const struct report *report, struct row_sink *sink)
{
	write_hotspots(report, sink, HOT_BY_SPAN);
}

const struct table span_functions_table = { "span_functions", PROFILE_KINDS,
					    COLUMNS("span", FUNCTION_COLUMNS),
					    write_span_functions };

static void write_cgroup_functions(const struct report *report, struct row_sink *sink)
{
	write_hotspots(report, sink, HOT_BY_CGROUP);
}

const struct table cgroup_functions_table = { "cgroup_functions", KIND(REPORT_SAMPLES),
					      COLUMNS("cgroup", FUNCTION_COLUMNS),
					      write_cgroup_functions };

static void write_thread_names(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &hotspots_by_event(report->hotspots)->rows) {
		const struct function *function = &report->profile->functions.items[row->function];

		if (function->kind == FRAME_THREAD)
			ADD_ROW(sink, group_cell(report, HOT_BY_SAMPLED, row->group),
				text_cell(report, function->name), cell_number(row->total.samples),
				cell_number(row->total.period));
	}
}

const struct table thread_names_table = { "thread_names", PROFILE_KINDS,
					  COLUMNS("event", "name", "samples", "period"),
					  write_thread_names };

static void write_binaries(const struct report *report, struct row_sink *sink)
{
	vector_for_each(module, &report->profile->modules)
		ADD_ROW(sink, text_cell(report, module->path), text_cell(report, module->build_id));
}

const struct table binaries_table = { "binaries", PROFILE_KINDS, COLUMNS("path", "build_id"),
				      write_binaries };

static void write_sampled(const struct report *report, struct row_sink *sink)
{
	vector_for_each(sampled, &report->profile->events)
		ADD_ROW(sink, text_cell(report, sampled->name), cell_number(sampled->samples),
			cell_number(sampled->period), cell_boolean(sampled->is_user_only));
}

const struct table sampled_events_table = { "events", PROFILE_KINDS,
					    COLUMNS("name", "samples", "period", "user_only"),
					    write_sampled };
