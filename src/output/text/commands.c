/* The table of commands: what all the runs of each program cost. */
#include "base/units.h"
#include "output/text/sections.h"

#define COLUMN_COUNT 6
#define NAME_END 28

static void write_cells(struct printer *printer, enum style style,
			const char *const cells[COLUMN_COUNT])
{
	static const int widths[COLUMN_COUNT] = { 8, 9, 7, 9, 9, 10 };

	for (int i = 0; i < COLUMN_COUNT; i++)
		print_right(printer, style, widths[i], cells[i]);
	printer_end_line(printer);
}

static void write_command(struct printer *printer, enum style style, struct bytes name,
			  const struct command *command, int64_t job_cpu_ns)
{
	printer_move_to(printer, INDENT);
	print_left(printer, style, NAME_END - INDENT, name);
	write_cells(printer, style,
		    (const char *[]){ format_count(command->count).text,
				      format_duration(command->cpu_ns).text,
				      format_share(command->cpu_ns, job_cpu_ns).text,
				      format_duration(is_known(command->cpu_ns)
							      ? command->cpu_ns / command->count
							      : UNKNOWN)
					      .text,
				      format_duration(command->critical_ns).text,
				      format_size(command->peak_rss_bytes).text });
}

/* By CPU; but one that has a twentieth of the critical path gets a row wherever it ranks. */
void section_commands(struct printer *printer, const struct report *report, size_t top)
{
	struct command rest = { .cpu_ns = UNKNOWN, .peak_rss_bytes = UNKNOWN };
	int64_t rest_count = 0;

	if (report->tree->processes.count < 2)
		return;
	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, NAME_END, bytes_of("Commands"));
	write_cells(printer, STYLE_FAINT,
		    (const char *[]){ "runs", "CPU", "share", "each", "on path", "peak RSS" });
	for (size_t i = 0; i < report->ranking->commands.count; i++) {
		const struct command *command = &report->ranking->commands.items[i];

		if (i < top || command->critical_ns > report->job.wall_ns / 20) {
			write_command(printer, STYLE_PLAIN,
				      strings_get(&report->strings, command->name), command,
				      report->of_job->totals.cpu_ns);
			continue;
		}
		rest_count++;
		rest.count += command->count;
		rest.cpu_ns = add_known(rest.cpu_ns, command->cpu_ns);
		rest.critical_ns += command->critical_ns;
		rest.peak_rss_bytes = max64(rest.peak_rss_bytes, command->peak_rss_bytes);
	}
	if (rest.count) {
		AUTO_FREE char *name = xasprintf("%s more", format_count(rest_count).text);

		write_command(printer, STYLE_FAINT, bytes_of(name), &rest,
			      report->of_job->totals.cpu_ns);
	}
}
