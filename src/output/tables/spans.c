/* The tables of spans, and of their sums. */
#include "output/tables/tables.h"

#define LOAD_COLUMNS                                                                               \
	"cpu_ns", "process_count", "runqueue_ns", "peak_rss_bytes", "critical_ns", "slot_wait_ns", \
		"host_wait_ns"
#define LOAD_CELLS(load)                                                             \
	cell_number((load).cpu_ns), cell_number((load).process_count),               \
		cell_number((load).runqueue_ns), cell_number((load).peak_rss_bytes), \
		cell_number((load).critical_ns), cell_number((load).slot_wait_ns),   \
		cell_number((load).host_wait_ns)

static struct cell text_cell(const struct report *report, const struct span *span,
			     enum span_text text)
{
	return cell_interned(report, CELL_TEXT, span->texts[text]);
}

static void write_span(const struct report *report, struct row_sink *sink, span_id id,
		       const struct span *span)
{
	bool has_thread = span->thread != NO_ID;

	ADD_ROW(sink, cell_id(id), cell_id(span->parent), cell_string(span_kind_name(span->kind)),
		text_cell(report, span, TEXT_NAME), text_cell(report, span, TEXT_HOST),
		text_cell(report, span, TEXT_STATUS), cell_number(span->start_ns),
		cell_number(span->end_ns), cell_boolean(span->is_unfinished),
		LOAD_CELLS(span->load), text_cell(report, span, TEXT_PATH),
		text_cell(report, span, TEXT_MODULE), cell_boolean(span->is_handler),
		cell_boolean(span->is_inferred), cell_boolean(span->is_private),
		{ CELL_TEXT_LIST, .text = buffer_bytes(&span->attributes) }, cell_id(span->owner),
		cell_number(has_thread ? report->tree->threads.items[span->thread].tid : UNKNOWN),
		cell_boolean(span->is_summary));
}

static void write_spans(const struct report *report, struct row_sink *sink)
{
	for (span_id id = 0; id < report_span_count(report); id++) {
		struct span span = report_span(report, id);

		write_span(report, sink, id, &span);
	}
}

const struct table spans_table = { "spans", PATH_KINDS,
				   COLUMNS("id", "parent", "kind", "name", "host", "status",
					   "start_ns", "end_ns", "unfinished", LOAD_COLUMNS, "path",
					   "module", "handler", "inferred", "private", "attributes",
					   "process", "tid", "summary"),
				   write_spans };

static void write_slices(const struct report *report, struct row_sink *sink)
{
	vector_for_each(total, &report->of_trace->slices.totals)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, total->name),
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

static void write_groups(const struct report *report, struct row_sink *sink, enum grouping grouping)
{
	vector_for_each(group, &report->groups->by[grouping]) {
		const struct span *first = spans_at(report->spans, group->first);

		/* Only the table of tasks has columns for the last three. */
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, group->name),
			cell_number(group->count), cell_number(group->failed_count),
			cell_number(group->wall_ns), cell_number(group->total_ns),
			LOAD_CELLS(group->load),
			cell_number(group - report->groups->by[grouping].items),
			text_cell(report, first, TEXT_PATH), text_cell(report, first, TEXT_MODULE));
	}
}

static void write_tasks(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_TASK);
}

const struct table tasks_table = { "tasks", PATH_KINDS,
				   COLUMNS(GROUP_COLUMNS, "id", "path", "module"), write_tasks };

static void write_roles(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_ROLE);
}

const struct table roles_table = { "roles", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_roles };

static void write_hosts(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_HOST);
}

const struct table hosts_table = { "hosts", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_hosts };

static void write_modules(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_MODULE);
}

const struct table modules_table = { "modules", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_modules };

static void write_task_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->groups->task_commands.rows)
		ADD_ROW(sink, cell_id(row->group),
			cell_interned(report, CELL_TEXT,
				      report->ranking->commands.items[row->item].name),
			cell_number(row->count), cell_number(row->sum));
}

const struct table task_commands_table = { "task_commands", PATH_KINDS,
					   COLUMNS("task", "command", "count", "cpu_ns"),
					   write_task_commands };
