/* The tables that come from samples. */
#include "output/tables/tables.h"

#define FUNCTION_COLUMNS                                                                  \
	"name", "kind", "module", "file", "self_samples", "total_samples", "self_period", \
		"total_period"

static struct cell group_cell(const struct report *report, enum hot_grouping grouping, uint32_t id)
{
	if (grouping == HOT_BY_SAMPLED)
		return cell_text(report, report->profile->events.items[id].name);
	if (grouping == HOT_BY_COMMAND)
		return cell_command(report, id);
	return grouping == HOT_BY_CGROUP ? cell_text(report, id) : cell_id(id);
}

static void write_rows(const struct report *report, struct row_sink *sink,
		       const struct hot_table *table)
{
	enum hot_grouping grouping = sink->table->grouping;
	const struct profile *profile = report->profile;

	vector_for_each(row, &table->rows) {
		const struct function *function = &profile->functions.items[row->function];
		string_id module = function->module == NO_ID
					   ? NO_ID
					   : profile->modules.items[function->module].path;

		if (function->kind != FRAME_THREAD)
			ADD_ROW(sink, group_cell(report, grouping, row->group),
				cell_text(report, function->name),
				cell_string(frame_kinds[function->kind].name),
				cell_text(report, module), cell_text(report, function->file),
				cell_number(row->self.samples), cell_number(row->total.samples),
				cell_number(row->self.period), cell_number(row->total.period));
	}
}

static void write_hotspots(const struct report *report, struct row_sink *sink)
{
	enum hot_grouping grouping = sink->table->grouping;

	write_rows(report, sink,
		   grouping == HOT_BY_SAMPLED ? hotspots_by_event(report->hotspots)
					      : &report->hotspots->by[grouping]);
}

static void write_span_hotspots(const struct report *report, struct row_sink *sink)
{
	const struct sample_context context = { report->tree, report->spans };
	AUTO(hot_table_deinit)
	struct hot_table table = hotspots_by_span(report->profile, context, 0);

	write_rows(report, sink, &table);
}

const struct table functions_table = { "functions", PROFILE_KINDS,
				       COLUMNS("event", FUNCTION_COLUMNS), write_hotspots,
				       HOT_BY_SAMPLED };

const struct table command_functions_table = { "command_functions", PROFILE_KINDS,
					       COLUMNS("command", FUNCTION_COLUMNS), write_hotspots,
					       HOT_BY_COMMAND };

const struct table span_functions_table = { "span_functions", PROFILE_KINDS,
					    COLUMNS("span", FUNCTION_COLUMNS), write_span_hotspots,
					    HOT_BY_SPAN };

const struct table cgroup_functions_table = { "cgroup_functions", KIND(REPORT_SAMPLES),
					      COLUMNS("cgroup", FUNCTION_COLUMNS), write_hotspots,
					      HOT_BY_CGROUP };

static void write_thread_names(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &hotspots_by_event(report->hotspots)->rows) {
		const struct function *function = &report->profile->functions.items[row->function];

		if (function->kind == FRAME_THREAD)
			ADD_ROW(sink, group_cell(report, HOT_BY_SAMPLED, row->group),
				cell_text(report, function->name), cell_number(row->total.samples),
				cell_number(row->total.period));
	}
}

const struct table thread_names_table = { "thread_names", PROFILE_KINDS,
					  COLUMNS("event", "name", "samples", "period"),
					  write_thread_names };

static void write_binaries(const struct report *report, struct row_sink *sink)
{
	vector_for_each(module, &report->profile->modules)
		ADD_ROW(sink, cell_text(report, module->path), cell_text(report, module->build_id));
}

const struct table binaries_table = { "binaries", PROFILE_KINDS, COLUMNS("path", "build_id"),
				      write_binaries };

static void write_sampled(const struct report *report, struct row_sink *sink)
{
	vector_for_each(sampled, &report->profile->events)
		ADD_ROW(sink, cell_text(report, sampled->name), cell_number(sampled->samples),
			cell_number(sampled->period), cell_boolean(sampled->is_user_only));
}

const struct table sampled_events_table = { "events", PROFILE_KINDS,
					    COLUMNS("name", "samples", "period", "user_only"),
					    write_sampled };
