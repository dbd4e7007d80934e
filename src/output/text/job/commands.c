/* The table of commands: what all the runs of each program cost. */
#include "output/text/sections.h"

static void add_command(struct text_table *table, enum style style, struct text_cell name,
			const struct command *command, int64_t job_cpu_ns)
{
	int64_t each_ns = is_known(command->cpu_ns) ? command->cpu_ns / command->count : UNKNOWN;

	text_table_add_row(table, 1, style, name, count_cell(command->count),
			   duration_cell(command->cpu_ns), share_cell(command->cpu_ns, job_cpu_ns),
			   duration_cell(each_ns), duration_cell(command->critical_ns),
			   size_cell(command->peak_rss_bytes));
}

/* By CPU; but one that has a twentieth of the critical path gets a row wherever it ranks. */
void section_commands(struct printer *printer, const struct report *report, size_t top)
{
	struct command rest = { .cpu_ns = UNKNOWN, .peak_rss_bytes = UNKNOWN };
	int64_t rest_count = 0;

	if (report->tree->processes.count < 2)
		return;
	TEXT_TABLE(table, { "Commands" }, { "runs", 8 }, { "CPU", 9 }, { "share", 7 },
		   { "each", 9 }, { "on path", 9 }, { "peak RSS", 10 });

	for (size_t i = 0; i < report->ranking->commands.count; i++) {
		const struct command *command = &report->ranking->commands.items[i];

		if (i < top || command->critical_ns > report->job.wall_ns / 20) {
			add_command(&table, STYLE_PLAIN,
				    text_cell(strings_get(&report->strings, command->name)),
				    command, totals_whole_cpu_ns(report->of_job->totals));
			continue;
		}
		rest_count++;
		rest.count += command->count;
		rest.cpu_ns = add_known(rest.cpu_ns, command->cpu_ns);
		rest.critical_ns += command->critical_ns;
		rest.peak_rss_bytes = max64(rest.peak_rss_bytes, command->peak_rss_bytes);
	}
	if (rest.count)
		add_command(&table, STYLE_FAINT, more_cell(rest_count), &rest,
			    totals_whole_cpu_ns(report->of_job->totals));
	print_table(printer, &table);
}
