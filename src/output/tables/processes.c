/* The tables of processes, and of what they used. */
#include "output/tables/tables.h"

static int64_t system_ns_of(const struct report *report, const struct process *process)
{
	process_id id = (process_id)(process - report->tree->processes.items);

	return report->of_job ? resources_of(&report->of_job->resources, id).figures.system_ns
			      : UNKNOWN;
}

static void write_processes(const struct report *report, struct row_sink *sink)
{
	vector_for_each(process, &report->tree->processes)
		ADD_ROW(sink, cell_number(process - report->tree->processes.items),
			cell_id(process->parent), cell_number(process->pid),
			cell_argv(report, process), cell_text(report, process->label),
			cell_number(process->start_ns), cell_number(process->end_ns),
			cell_number(status_exit_code(process->status)),
			cell_number(status_signal(process->status)),
			cell_number(process->own.cpu_ns), cell_number(process->runqueue_ns),
			cell_number(account_blocked_ns(process)),
			cell_number(process->own.minor_faults),
			cell_number(process->own.major_faults),
			cell_number(process->peak_rss_bytes), cell_id(process->span),
			cell_command(report, process->command), cell_text(report, process->cwd),
			cell_number(programs_cpu_before_exec(process)),
			cell_number(process->uncertain_cpu_ns),
			cell_number(system_ns_of(report, process)),
			cell_text(report, process->host),
			cell_boolean(process_is_unfinished(process)), cell_id(process->daemon));
}

const struct table processes_table = {
	"processes", PROCESS_KINDS,
	COLUMNS("id", "parent", "pid", "argv", "label", "start_ns", "end_ns", "exit_code", "signal",
		"cpu_ns", "runqueue_ns", "blocked_ns", "minor_faults", "major_faults",
		"peak_rss_bytes", "span", "command", "cwd", "cpu_before_exec_ns",
		"uncertain_cpu_ns", "system_ns", "host", "unfinished", "daemon"),
	write_processes
};

static void write_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(command, &report->ranking->commands)
		ADD_ROW(sink, cell_text(report, command->name), cell_number(command->count),
			cell_number(command->cpu_ns), cell_number(command->critical_ns),
			cell_number(command->peak_rss_bytes), cell_number(command->copy_count));
}

const struct table commands_table = { "commands", PROCESS_KINDS,
				      COLUMNS("name", "count", "cpu_ns", "critical_ns",
					      "peak_rss_bytes", "fork_count"),
				      write_commands };

static void write_utilisation(const struct report *report, struct row_sink *sink)
{
	for (int i = 0; i < report->of_job->utilisation.count; i++) {
		const struct interval *interval = &report->of_job->utilisation.intervals[i];

		ADD_ROW(sink, cell_number(interval->start_ns), cell_number(interval->end_ns),
			cell_number(interval->cpu_ns),
			cell_number(is_known(report->of_job->totals.runqueue_ns)
					    ? interval->runnable_ns
					    : UNKNOWN));
	}
}

const struct table utilisation_table = { "utilisation", KIND(REPORT_JOB),
					 COLUMNS("start_ns", "end_ns", "cpu_ns", "runnable_ns"),
					 write_utilisation };
