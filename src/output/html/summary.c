/* The page's totals, the steps of the critical path, waits, and what forks and playbooks cost. */
#include <math.h>

#include "output/html/sections.h"

#define MOST_STEPS 200
#define MOST_PENDING_GROUPS 200
#define BINS_PER_DOUBLING 4

static void add_job(struct html_data *data, const struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t signal = status_signal(job->status);

	html_data_begin(data, "job",
			COLUMNS("argv", "format", "start_unix_ns", "wall_ns", "cpu_ns", "cores",
				"exit_code", "signal", "signal_name", "complete", "process_count",
				"span_count", "inferred_ns", "crowded_out_ns", "other_cpu_ns",
				"selection", "whole_wall_ns", "remote_cpu_ns"));
	ADD_ROW(&data->sink, cell_list(report, job->argv), cell_string(report->format),
		cell_number(job->start_unix_ns), cell_number(job->wall_ns),
		cell_number(report_totals(report).cpu_ns), cell_number(job->cores),
		cell_number(status_exit_code(job->status)), cell_number(signal),
		cell_string(is_known(signal) ? sigabbrev_np((int)signal) : NULL),
		cell_boolean(job->is_complete),
		cell_number((int64_t)report_process_count(report) ?: UNKNOWN),
		cell_number((int64_t)report_span_count(report)),
		cell_number(report->path ? report->ranking->inferred_ns : 0),
		cell_number(report->of_job ? report->of_job->crowded_out_ns : 0),
		cell_number(report->of_job ? report->of_job->machine.other_cpu_ns : UNKNOWN),
		cell_text(report, report->part.title), cell_number(report->part.whole_wall_ns),
		cell_number(report_totals(report).remote_cpu_ns));
}

static void add_step(struct html_data *data, const struct report *report,
		     const struct task_row *task, int64_t folded_count)
{
	const struct path_row *row = &task->time;

	ADD_ROW(&data->sink, cell_text(report, row->label), cell_number(row->process_count),
		cell_text(report, task->host), cell_number(task->host_count),
		cell_boolean(task->is_shared), cell_text(report, task->cause),
		cell_number(folded_count), cell_number(row->total_ns),
		cell_number(row->split.ns[STATE_RUNNING]),
		cell_number(row->split.ns[STATE_RUNNABLE]),
		cell_number(row->split.ns[STATE_BLOCKED]),
		cell_number(row->split.ns[STATE_UNKNOWN]), cell_id(task->span));
}

/* By task for a playbook, and otherwise by label. The last row may be the sum of all the rest. */
static void add_steps(struct html_data *data, const struct report *report)
{
	const struct task_row *tasks =
		report->of_job ? report->of_job->playbook.path_rows.items : NULL;
	size_t count = tasks	      ? report->of_job->playbook.path_rows.count
		       : report->path ? report->ranking->path_rows.count
				      : 0;
	struct task_row rest = {
		.time.label = NO_ID, .host = NO_ID, .span = NO_ID, .cause = NO_ID
	};

	html_data_begin(data, "steps",
			COLUMNS("label", "process_count", "host", "host_count", "shared", "cause",
				"folded_count", "total_ns", "running", "runnable", "blocked",
				"unknown", "span"));
	for (size_t i = 0; i < count; i++) {
		struct task_row task =
			tasks ? tasks[i]
			      : (struct task_row){ report->ranking->path_rows.items[i],
						   .host = NO_ID, .span = NO_ID, .cause = NO_ID };

		if (i < MOST_STEPS) {
			add_step(data, report, &task, 0);
			continue;
		}
		rest.time.total_ns += task.time.total_ns;
		for (enum state state = 0; state < STATE_COUNT; state++)
			rest.time.split.ns[state] += task.time.split.ns[state];
	}
	if (count > MOST_STEPS)
		add_step(data, report, &rest, (int64_t)(count - MOST_STEPS));
}

static void add_pending_groups(struct html_data *data, const struct report *report)
{
	const struct pending_waits *pending = &report->of_job->pending;
	const struct process *processes = report->tree->processes.items;
	AUTO(buffer_deinit) struct buffer stack = { 0 };

	html_data_begin(data, "pending_groups",
			COLUMNS("process", "label", "count", "tid", "waited_ns", "began_earlier",
				"what", "holder", "holder_name", "inferred", "in_cycle", "killed",
				"stack"));
	for (size_t i = 0; i < pending->groups.count && i < MOST_PENDING_GROUPS; i++) {
		const struct pending_wait *wait = pending->groups.items[i].longest;
		AUTO_FREE char *what = pending_wait_describe(wait, &report->of_job->calls.objects,
							     &report->strings);

		ADD_ROW(&data->sink, cell_id(wait->process),
			cell_text(report, processes[wait->process].label),
			cell_number(pending->groups.items[i].count),
			cell_tid(report, wait->record.thread), cell_number(wait->record.total_ns),
			cell_boolean(wait->began_earlier), cell_string(what), cell_id(wait->holder),
			cell_text(report, wait->holder == NO_ID ? wait->outsider
								: processes[wait->holder].label),
			cell_boolean(wait->is_guess), cell_boolean(wait->is_in_cycle),
			cell_boolean(pending->was_killed), cell_stack(report, wait->stack, &stack));
	}
	if (pending->groups.count > MOST_PENDING_GROUPS)
		html_data_note_merge(
			data,
			"Of %zu rows of threads that were still waiting, the first %d are shown.",
			pending->groups.count, MOST_PENDING_GROUPS);
}

static void add_playbook(struct html_data *data, const struct playbook *playbook)
{
	html_data_begin(data, "playbook",
			COLUMNS("startup_ns", "controller_cpu_ns", "worker_cpu_ns",
				"command_cpu_ns", "shared_cpu_ns", "slot_wait_ns", "host_wait_ns"));
	if (playbook && playbook->parts)
		ADD_ROW(&data->sink, cell_number(playbook->startup_ns),
			cell_number(playbook->controller_cpu_ns),
			cell_number(playbook->worker_cpu_ns), cell_number(playbook->command_cpu_ns),
			cell_number(playbook->shared_cpu_ns), cell_number(playbook->slot_wait_ns),
			cell_number(playbook->host_wait_ns));
}

static int bin_of(const struct histogram *latencies, int cell)
{
	return (int)(BINS_PER_DOUBLING *
		     log2((double)max64(histogram_cell_top(latencies, cell), 1)));
}

static int64_t bin_start_ns(int bin)
{
	return llround(exp2((double)bin / BINS_PER_DOUBLING) * (double)MICROSECOND);
}

/* Bins of equal width on a logarithmic scale; the empty ones are left out. */
static void add_fork_bins(struct html_data *data, const struct histogram *latencies)
{
	int last = latencies && latencies->total ? histogram_last_cell(latencies) : -1;
	int64_t count = 0;

	html_data_begin(data, "fork_bins", COLUMNS("from_ns", "to_ns", "count"));
	for (int cell = 0; cell <= last; cell++) {
		int bin = bin_of(latencies, cell);

		count += latencies->cells[cell];
		if (!count || (cell < last && bin_of(latencies, cell + 1) == bin))
			continue;
		ADD_ROW(&data->sink, cell_number(bin_start_ns(bin)),
			cell_number(bin_start_ns(bin + 1)), cell_number(count));
		count = 0;
	}
}

static void add_forks(struct html_data *data, const struct forks *forks)
{
	html_data_begin(data, "forks",
			COLUMNS("count", "timed", "total_ns", "p50_ns", "p99_ns", "max_ns",
				"per_second_at_p99", "fault_waste_ns", "total_waste_ns"));
	if (forks && forks->latencies.total)
		ADD_ROW(&data->sink, cell_number(forks->count), cell_number(forks->latencies.total),
			cell_number(forks->total_ns), cell_number(forks_percentile_ns(forks, 50)),
			cell_number(forks_percentile_ns(forks, 99)),
			cell_number(forks_percentile_ns(forks, 100)),
			cell_number(forks_rate_at_p99(forks)), cell_number(forks->fault_waste_ns),
			cell_number(forks->total_waste_ns));
	add_fork_bins(data, forks ? &forks->latencies : NULL);
}

void html_add_summary(struct html_data *data, const struct report *report)
{
	const struct job_report *job = report->of_job;

	add_job(data, report);
	add_steps(data, report);
	if (job && job->waits.are_notable)
		html_data_copy(data, report, &waits_table, NULL);
	if (job)
		add_pending_groups(data, report);
	add_playbook(data, job ? &job->playbook : NULL);
	add_forks(data, job ? &job->forks : NULL);
}
