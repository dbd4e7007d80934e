/* "Still waiting": each thread's present wait, in a job that is unfinished or was killed. */
#include "output/text/sections.h"

static void add_holder(struct text_table *table, const struct report *report,
		       const struct pending_wait *wait)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	if (wait->holder == NO_ID && wait->outsider == NO_ID)
		return;
	buffer_printf(&line, "%sheld up by ", wait->is_guess ? "likely " : "");
	if (wait->holder == NO_ID) {
		buffer_printf(&line, "%s, outside the job",
			      strings_get(&report->strings, wait->outsider).data);
	} else {
		const struct process *holder = &report->tree->processes.items[wait->holder];

		buffer_printf(&line, "%.*s (pid %lld)%s",
			      BYTES(name_or(report, holder->label, "?")), (long long)holder->pid,
			      wait->is_in_cycle ? ", in a cycle" : "");
	}
	text_table_add_line(table, 2, buffer_bytes(&line));
}

static void add_group(struct text_table *table, const struct report *report,
		      const struct pending_group *group, const struct printer *printer)
{
	const struct pending_wait *wait = group->longest;
	const struct process *process = &report->tree->processes.items[wait->process];
	AUTO_FREE char *what =
		pending_wait_describe(wait, &report->of_job->calls.objects, &report->strings);
	AUTO_FREE char *count = xasprintf(" ×%s", format_count(group->count).text);

	text_table_add_row(
		table, 1, STYLE_PLAIN,
		title_cell(name_or(report, process->label, "?"), STYLE_BOLD,
			   group->count > 1 ? count : ""),
		printf_cell("%lld",
			    (long long)report->tree->threads.items[wait->record.thread].tid),
		printf_cell("%s%s", wait->began_earlier ? "≥" : "",
			    format_duration(wait->record.total_ns).text),
		styled_cell(wait->is_in_cycle ? STYLE_RED : STYLE_BLUE,
			    title_cell(bytes_of(what), STYLE_PLAIN, "")));
	add_holder(table, report, wait);
	if (wait->stack != NO_ID)
		add_stack_lines(table, report, wait->stack, printer);
}

void section_pending_waits(struct printer *printer, const struct report *report, size_t top)
{
	const struct pending_waits *pending = &report->of_job->pending;
	TEXT_TABLE(table, { pending->was_killed ? "Waiting when killed" : "Still waiting", 26 },
		   { "tid", 8 }, { "for", 10 }, { "on", .text_margin = 2 });

	for (size_t i = 0; i < pending->groups.count && i < top; i++)
		add_group(&table, report, &pending->groups.items[i], printer);
	print_top_rows(printer, &table, pending->groups.count, top);
}
