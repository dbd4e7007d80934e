/* The tables of the critical path. */
#include "output/tables/tables.h"

static void write_critical_path(const struct report *report, struct row_sink *sink)
{
	report_for_each_segment(segment, report)
		ADD_ROW(sink, cell_id(process_of(report, segment->thread)),
			cell_tid(report, segment->thread), cell_id(segment->span),
			cell_string(state_name(segment->state)),
			cell_string(wait_reason_name(segment->reason)),
			cell_number(segment->start_ns), cell_number(segment->end_ns),
			cell_boolean(segment->is_inferred),
			cell_text(report,
				  programs_at(report->tree, segment->thread, segment->start_ns)
					  .label),
			cell_phase(report, segment));
}

const struct table critical_path_table = { "critical_path", PATH_KINDS,
					   COLUMNS("process", "tid", "span", "state", "reason",
						   "start_ns", "end_ns", "inferred", "label",
						   "phase"),
					   write_critical_path };

static void write_stages(const struct report *report, struct row_sink *sink)
{
	vector_for_each(stage, &report->of_job->stages) {
		const struct process *process = &report->tree->processes.items[stage->process];

		ADD_ROW(sink, cell_id(stage->process), cell_text(report, stage->label),
			{ stage->folder.size ? CELL_TEXT : CELL_NULL, .text = stage->folder },
			cell_number(process->start_ns), cell_number(process->end_ns),
			cell_number(stage->critical_ns), cell_number(stage->process_count));
	}
}

const struct table stages_table = { "stages", KIND(REPORT_JOB),
				    COLUMNS("process", "label", "folder", "start_ns", "end_ns",
					    "critical_ns", "process_count"),
				    write_stages };
