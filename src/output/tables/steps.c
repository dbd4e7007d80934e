/* The tables of steps, of the dependencies between them, and of their folders. */
#include "output/tables/steps.h"

struct step_cells step_cells(const struct report *report, step_id id)
{
	const struct step *step = steps_at(&report->of_job->steps, id);

	return (struct step_cells){
		{ cell_id(id), cell_id(step->process), cell_id(step->span),
		  cell_text(report, step->label), cell_number(step->ready_ns),
		  cell_number(step->start_ns), cell_number(step->end_ns),
		  cell_number(step->slack_ns), cell_number(step->potential_ns),
		  cell_string(step_wait_name(step->waited_for)), cell_id(step->trigger),
		  cell_id(step->parent),
		  cell_text(report, programs_main_of(report->tree, step->busiest).label),
		  cell_text(report, step->output), cell_number(step->cpu_ns),
		  cell_boolean(!step->is_unseen), cell_boolean(step->potential_is_rough) }
	};
}

static void write_steps(const struct report *report, struct row_sink *sink)
{
	for (step_id id = 0; id < report->of_job->steps.all.count; id++)
		sink->add(sink, step_cells(report, id).cells);
}

const struct table steps_table = { "steps", KIND(REPORT_JOB), COLUMNS(STEP_COLUMNS), write_steps };

static void write_dependencies(const struct report *report, struct row_sink *sink)
{
	vector_for_each(dependency, &report->of_job->steps.dependencies)
		ADD_ROW(sink, cell_id(dependency->from), cell_id(dependency->to),
			cell_string(dependency_kind_name(dependency->kind)),
			cell_text(report, dependency->path),
			cell_boolean(dependency->kind >= DEPENDENCY_LOOK_UP));
}

const struct table dependencies_table = { "dependencies", KIND(REPORT_JOB),
					  COLUMNS("from", "to", "kind", "path", "inferred"),
					  write_dependencies };

static void write_folders(const struct report *report, struct row_sink *sink)
{
	vector_for_each(folder, &report->of_job->overview.folders)
		ADD_ROW(sink, cell_text(report, folder->path), cell_text(report, folder->target),
			cell_number(folder->step_count), cell_number(folder->cpu_ns));
}

const struct table folders_table = { "folders", KIND(REPORT_JOB),
				     COLUMNS("path", "target", "step_count", "cpu_ns"),
				     write_folders };
