/* The SSH phases of a playbook: on the critical path, by task and by host. */
#include "base/text.h"
#include "output/text/sections.h"

static void append_count(struct buffer *out, int64_t count, const char *noun)
{
	buffer_printf(out, "%s %s%s", format_count(count).text, noun, plural(count, "", "s"));
}

void section_ssh(struct printer *printer, const struct report *report)
{
	const struct phase_sums *sums = &report->of_job->phase_sums;
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const char *separator = ". On the path: ";

	if (!sums->by_task.count)
		return;
	append_count(&line, sums->all.phases[SSH_CONNECT].count, "connection");
	buffer_append_string(&line, ", ");
	append_count(&line, sums->all.round_trip_count, "round trip");
	ssh_for_each_phase(phase) {
		const struct phase_sum *sum = &sums->on_path[phase];

		if (!sum->total_ns)
			continue;
		buffer_printf(&line, "%s%s %s%s", separator, ssh_phase_title(phase),
			      format_duration(sum->total_ns).text,
			      phase == SSH_CONNECT && sum->is_inferred ? " (inferred)" : "");
		separator = ", ";
	}
	printer_start_section(printer, "SSH");
	print_paragraph(printer, STYLE_PLAIN, "%s.", buffer_string(&line));
}

static struct text_cell time_cell(int64_t ns, bool is_inferred)
{
	if (!ns)
		return styled_cell(STYLE_FAINT, text_cell(bytes_of("-")));
	return printf_cell("%s%s", is_inferred && is_known(ns) ? "~" : "",
			   format_duration(ns).text);
}

static struct text_cell phase_cell(const struct phase_row *row, enum ssh_phase phase)
{
	return time_cell(row->phases[phase].total_ns,
			 phase == SSH_CONNECT && row->phases[phase].is_inferred);
}

static struct text_cell name_cell(const struct report *report, string_id name)
{
	return wrapping_cell(title_cell(name_or(report, name, "(unnamed)"), STYLE_PLAIN, ""));
}

static void write_tasks(struct printer *printer, const struct report *report, size_t top)
{
	const phase_rows *rows = &report->of_job->phase_sums.by_task;

	TEXT_TABLE(table, { "SSH phases, all hosts" }, { "trips", 6 }, { "connect", 9 },
		   { "prepare", 9 }, { "transfer", 9 }, { "execute", 9 }, { "clean up", 9 });
	for (size_t i = 0; i < rows->count && i < top; i++) {
		const struct phase_row *row = &rows->items[i];

		text_table_add_row(
			&table, 1, STYLE_PLAIN,
			name_cell(report, report->groups->by[BY_TASK].items[row->task].label),
			count_cell(row->round_trip_count), phase_cell(row, SSH_CONNECT),
			phase_cell(row, SSH_PREPARE), phase_cell(row, SSH_TRANSFER),
			phase_cell(row, SSH_EXECUTE), phase_cell(row, SSH_CLEAN_UP));
	}
	print_top_rows(printer, &table, rows->count, top);
}

static void write_hosts(struct printer *printer, const struct report *report, size_t top)
{
	const phase_rows *rows = &report->of_job->phase_sums.by_machine;

	TEXT_TABLE(table, { "SSH hosts" }, { "connections", 12 }, { "each login", 11 },
		   { "round trips", 12 }, { "quickest", 9 }, { "execute", 9 }, { "in all", 9 });
	for (size_t i = 0; i < rows->count && i < top; i++) {
		const struct phase_row *row = &rows->items[i];
		const struct phase_sum *logins = &row->phases[SSH_CONNECT];
		int64_t mean_ns = !logins->count	    ? 0
				  : is_known(row->login_ns) ? row->login_ns / logins->count
							    : UNKNOWN;

		text_table_add_row(
			&table, 1, STYLE_PLAIN, name_cell(report, row->host),
			count_cell(logins->count), time_cell(mean_ns, logins->is_inferred),
			count_cell(row->round_trip_count),
			time_cell(row->round_trip_count ? row->quickest_trip_ns : 0, false),
			phase_cell(row, SSH_EXECUTE), duration_cell(row->total_ns));
	}
	print_top_rows(printer, &table, rows->count, top);
}

void section_ssh_tables(struct printer *printer, const struct report *report, size_t top)
{
	write_tasks(printer, report, top);
	write_hosts(printer, report, top);
	if (!top || !report->of_job->phase_sums.all.phases[SSH_CONNECT].is_inferred)
		return;
	printer_move_to(printer, INDENT);
	print_paragraph(printer, STYLE_FAINT,
			"~ is inferred: the login and its command were one run of ssh.");
}
