/* The tables of waits and calls. */
#include "output/tables/tables.h"

static const struct object *object_of(const struct report *report, object_id id)
{
	return objects_get(&report->of_job->calls.objects, id);
}

static void write_waits(const struct report *report, struct row_sink *sink)
{
	AUTO(buffer_deinit) struct buffer stack = { 0 };

	vector_for_each(group, &report->of_job->waits.groups) {
		const struct object *object = object_of(report, group->object);

		ADD_ROW(sink, cell_text(report, group->label),
			cell_string(wait_reason_name(group->reason)),
			cell_text(report, group->peer), cell_number(group->count),
			cell_number(group->total_ns), cell_number(group->longest_ns),
			cell_id(group->process), cell_stack(report, group->stack, &stack),
			cell_text(report, object->name),
			cell_string(object_kind_name(object->kind)),
			cell_string(call_name(group->call)),
			group->call ? cell_boolean(group->has_timed_out) : cell_number(UNKNOWN),
			cell_boolean(group->is_inferred));
	}
}

const struct table waits_table = { "waits", KIND(REPORT_JOB),
				   COLUMNS("label", "reason", "peer", "count", "total_ns",
					   "longest_ns", "process", "stack", "object",
					   "object_kind", "call", "timed_out", "inferred"),
				   write_waits };

static void write_pending_waits(const struct report *report, struct row_sink *sink)
{
	AUTO(buffer_deinit) struct buffer stack = { 0 };

	vector_for_each(wait, &report->of_job->pending.all) {
		const struct call_record *record = &wait->record;
		const struct object *object = object_of(report, record->object);

		ADD_ROW(sink, cell_id(wait->process), cell_tid(report, record->thread),
			cell_text(report, report->tree->processes.items[wait->process].label),
			cell_number(wait->began_earlier ? UNKNOWN : record->start_ns),
			cell_number(record->total_ns),
			cell_string(wait_reason_name(record->reason)),
			cell_string(call_name(record->call)), cell_text(report, object->name),
			cell_string(object_kind_name(object->kind)), cell_id(wait->holder),
			cell_text(report, wait->outsider), cell_boolean(wait->is_guess),
			cell_boolean(wait->is_in_cycle), cell_stack(report, wait->stack, &stack));
	}
}

const struct table pending_waits_table = {
	"pending_waits", KIND(REPORT_JOB),
	COLUMNS("process", "tid", "label", "start_ns", "waited_ns", "reason", "call", "object",
		"object_kind", "holder", "peer", "inferred", "in_cycle", "stack"),
	write_pending_waits
};

static void write_calls(const struct report *report, struct row_sink *sink)
{
	vector_for_each(total, &report->of_job->calls.totals) {
		const struct object *object = object_of(report, total->object);

		ADD_ROW(sink, cell_command(report, total->command),
			cell_string(call_name(total->call)),
			cell_string(call_outcome_name(total->outcome)),
			cell_text(report, object->name),
			cell_string(object_kind_name(object->kind)),
			cell_number(object->size_bytes), cell_number(total->count),
			cell_number(total->process_count), cell_number(total->total_ns),
			cell_number(total->bytes), cell_boolean(total->is_inferred));
	}
}

const struct table calls_table = { "calls", KIND(REPORT_JOB),
				   COLUMNS("command", "call", "outcome", "object", "object_kind",
					   "object_size_bytes", "count", "process_count",
					   "total_ns", "bytes", "inferred"),
				   write_calls };
