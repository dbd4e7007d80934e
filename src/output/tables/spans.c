/* The tables of spans, and of their sums. */
#include "analysis/ansible/in_force.h"
#include "output/tables/tables.h"

#define LOAD_COLUMNS                                                                               \
	"cpu_ns", "process_count", "runqueue_ns", "peak_rss_bytes", "critical_ns", "slot_wait_ns", \
		"host_wait_ns"
#define LOAD_CELLS(load)                                                             \
	cell_number((load).cpu_ns), cell_number((load).process_count),               \
		cell_number((load).runqueue_ns), cell_number((load).peak_rss_bytes), \
		cell_number((load).critical_ns), cell_number((load).slot_wait_ns),   \
		cell_number((load).host_wait_ns)

static void write_spans(const struct report *report, struct row_sink *sink)
{
	for (span_id id = 0; id < report_span_count(report); id++) {
		struct span span = report_span(report, id);

		ADD_ROW(sink, cell_id(id), cell_id(span.parent),
			cell_string(span_kind_name(span.kind)),
			cell_text(report, span.texts[TEXT_NAME]),
			cell_text(report, span.texts[TEXT_HOST]),
			cell_text(report, span.texts[TEXT_STATUS]), cell_number(span.start_ns),
			cell_number(span.end_ns), cell_boolean(span.is_unfinished),
			LOAD_CELLS(span.load), cell_text(report, span.texts[TEXT_PATH]),
			cell_text(report, span.texts[TEXT_MODULE]), cell_boolean(span.is_handler),
			cell_boolean(span.is_inferred), cell_boolean(span.is_private),
			{ CELL_TEXT_LIST, .text = buffer_bytes(&span.attributes) },
			cell_id(span.owner), cell_tid(report, span.thread),
			cell_boolean(span.is_summary), cell_text(report, span.label));
	}
}

const struct table spans_table = { "spans", PATH_KINDS,
				   COLUMNS("id", "parent", "kind", "name", "host", "status",
					   "start_ns", "end_ns", "unfinished", LOAD_COLUMNS, "path",
					   "module", "handler", "inferred", "private", "attributes",
					   "process", "tid", "summary", "label"),
				   write_spans };

static void write_slowest_tests(const struct report *report, struct row_sink *sink)
{
	vector_for_each(test, &report->of_job->tests.slowest) {
		const struct span *span = spans_at(report->spans, test->span);

		ADD_ROW(sink, cell_id(test->span), cell_text(report, span->texts[TEXT_NAME]),
			cell_text(report, span->texts[TEXT_STATUS]),
			cell_number(span_length_ns(span)), cell_number(span->load.cpu_ns),
			cell_number(test->setup_ns), cell_number(test->teardown_ns),
			cell_string(test_cause_name(test->cause)), cell_number(test->cause_ns),
			cell_string(test->why));
	}
}

const struct table slowest_tests_table = { "slowest_tests", KIND(REPORT_JOB),
					   COLUMNS("span", "name", "status", "wall_ns", "cpu_ns",
						   "setup_ns", "teardown_ns", "cause", "cause_ns",
						   "why"),
					   write_slowest_tests };

static void write_slices(const struct report *report, struct row_sink *sink)
{
	vector_for_each(total, &report->of_trace->slices.totals)
		ADD_ROW(sink, cell_text(report, total->name),
			cell_string(span_kind_name(total->is_async ? SPAN_ASYNC : SPAN_SLICE)),
			cell_number(total->count), cell_number(total->self_ns),
			cell_number(total->total_ns), cell_number(total->longest_ns),
			cell_number(total->critical_ns));
}

const struct table slices_table = { "slices", KIND(REPORT_TRACE),
				    COLUMNS("name", "kind", "count", "self_ns", "total_ns",
					    "longest_ns", "critical_ns"),
				    write_slices };

#define GROUP_COLUMNS "name", "count", "failed_count", "wall_ns", "total_ns", LOAD_COLUMNS

static void write_groups(const struct report *report, struct row_sink *sink)
{
	const group_list *groups = &report->groups->by[sink->table->grouping];

	vector_for_each(group, groups) {
		const struct span *first = spans_at(report->spans, group->first);

		/* Only the table of tasks has columns for the last four. */
		ADD_ROW(sink, cell_text(report, group->name), cell_number(group->count),
			cell_number(group->failed_count), cell_number(group->wall_ns),
			cell_number(group->total_ns), LOAD_CELLS(group->load),
			cell_number(group - groups->items),
			cell_text(report, first->texts[TEXT_PATH]),
			cell_text(report, first->texts[TEXT_MODULE]),
			cell_text(report, group->label));
	}
}

const struct table tasks_table = { "tasks", PATH_KINDS,
				   COLUMNS(GROUP_COLUMNS, "id", "path", "module", "label"),
				   write_groups, BY_TASK };

const struct table roles_table = { "roles", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_groups,
				   BY_ROLE };

const struct table hosts_table = { "hosts", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_groups,
				   BY_HOST };

const struct table modules_table = { "modules", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_groups,
				     BY_MODULE };

static void write_task_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->groups->task_commands.rows)
		ADD_ROW(sink, cell_id(row->group), cell_command(report, row->item),
			cell_number(row->count), cell_number(row->sum));
}

const struct table task_commands_table = { "task_commands", PATH_KINDS,
					   COLUMNS("task", "command", "count", "cpu_ns"),
					   write_task_commands };

static void write_settings(const struct report *report, struct row_sink *sink)
{
	setting_list settings = settings_in_force(report->spans, report->tree->strings);

	vector_for_each(row, &settings)
		ADD_ROW(sink, cell_string(row->name), cell_text(report, row->value),
			cell_string(origin_name(row->origin)),
			cell_string(row->is_of_play ? "play" : "task"), cell_number(row->count));
	vector_deinit(&settings);
}

const struct table settings_table = { "settings", KIND(REPORT_JOB),
				      COLUMNS("name", "value", "origin", "scope", "count"),
				      write_settings };
