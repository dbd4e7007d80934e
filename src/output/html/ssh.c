/* The SSH phases of a playbook: in all, by task, and for each span that the page has. */
#include "output/html/sections.h"

#define MOST_TASKS 200

#define PHASE_COLUMNS                                                                           \
	"connections", "round_trips", "inferred", "total_ns", "connect", "prepare", "transfer", \
		"execute", "clean_up"

static void add_phases(struct html_data *data, struct cell owner, const struct phase_row *row)
{
	const struct phase_sum *sums = row->phases;

	ADD_ROW(&data->sink, owner, cell_number(sums[SSH_CONNECT].count),
		cell_number(row->round_trip_count), cell_boolean(sums[SSH_CONNECT].is_inferred),
		cell_number(row->total_ns), cell_number(sums[SSH_CONNECT].total_ns),
		cell_number(sums[SSH_PREPARE].total_ns), cell_number(sums[SSH_TRANSFER].total_ns),
		cell_number(sums[SSH_EXECUTE].total_ns), cell_number(sums[SSH_CLEAN_UP].total_ns));
}

void html_add_ssh(struct html_data *data, const struct report *report,
		  const struct timeline_forests *forests)
{
	const struct job_report *job = report->of_job;

	if (!job || !job->phase_sums.by_task.count)
		return;
	const phase_rows *tasks = &job->phase_sums.by_task;

	html_data_begin(data, "ssh_total", COLUMNS("task_count", PHASE_COLUMNS));
	add_phases(data, cell_number((int64_t)tasks->count), &job->phase_sums.all);
	html_data_begin(data, "ssh_tasks", COLUMNS("label", PHASE_COLUMNS));
	for (size_t i = 0; i < tasks->count && i < MOST_TASKS; i++)
		add_phases(data,
			   cell_text(report,
				     job->groups.by[BY_TASK].items[tasks->items[i].task].label),
			   &tasks->items[i]);
	if (tasks->count > MOST_TASKS)
		html_data_note_merge(data,
				     "Of %zu tasks with SSH phases, the longest %d are listed.",
				     tasks->count, MOST_TASKS);
	html_data_begin(data, "ssh_spans", COLUMNS("span", PHASE_COLUMNS));
	for (span_id id = 0; id < job->spans.all.count; id++) {
		struct phase_row row = phase_row_of_span(&job->phases, id);

		if (row.total_ns && forest_keeps(&forests->spans, id))
			add_phases(data, cell_id(id), &row);
	}
	html_data_copy(data, report, &ssh_hosts_table, NULL);
}
