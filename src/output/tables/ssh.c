/* The tables of a playbook's SSH phases. */
#include "output/tables/tables.h"

static void write_ssh_phases(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_job->phase_sums.by_task_and_host) {
		ssh_for_each_phase(phase) {
			const struct phase_sum *sum = &row->phases[phase];

			if (!phase_sum_is_empty(sum))
				ADD_ROW(sink, cell_id(row->task), cell_text(report, row->host),
					cell_string(ssh_phase_name(phase)), cell_number(sum->count),
					cell_number(sum->total_ns), cell_boolean(sum->is_inferred));
		}
	}
}

const struct table ssh_phases_table = {
	"ssh_phases", KIND(REPORT_JOB),
	COLUMNS("task", "host", "phase", "count", "total_ns", "inferred"), write_ssh_phases
};

static void write_ssh_hosts(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_job->phase_sums.by_machine)
		ADD_ROW(sink, cell_text(report, row->host),
			cell_number(row->phases[SSH_CONNECT].count),
			cell_number(row->round_trip_count), cell_number(row->login_ns),
			cell_number(row->quickest_trip_ns), cell_number(row->total_ns),
			cell_boolean(row->phases[SSH_CONNECT].is_inferred));
}

const struct table ssh_hosts_table = { "ssh_hosts", KIND(REPORT_JOB),
				       COLUMNS("host", "connections", "round_trips", "login_ns",
					       "quickest_round_trip_ns", "total_ns", "inferred"),
				       write_ssh_hosts };
