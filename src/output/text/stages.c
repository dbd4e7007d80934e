/* The commands that a job ran in turn, each with all that it started. */
#include "base/text.h"
#include "output/text/sections.h"

#define NAME_END 54

static void write_cells(struct printer *printer, enum style style, const char *time,
			const char *share, const char *processes)
{
	printer_move_to(printer, NAME_END);
	print_right(printer, style, 9, time);
	print_right(printer, style, 7, share);
	print_right(printer, style, 10, processes);
	printer_end_line(printer);
}

static void write_name(struct printer *printer, const struct tree *tree, const struct stage *stage)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct bytes label = strings_get(tree->strings, stage->label);

	buffer_append(&name, label.data, label.size);
	if (stage->folder.size)
		buffer_printf(&name, " (in %.*s)", BYTES(stage->folder));
	printer_move_to(printer, INDENT);
	print_title(printer, NAME_END - INDENT, buffer_bytes(&name), STYLE_PLAIN, "");
}

void section_stages(struct printer *printer, const struct report *report)
{
	const stage_list *stages = &report->of_job->stages;

	if (stages->count) {
		printer_end_line(printer);
		print_text(printer, STYLE_BOLD, "Stages, in order");
		write_cells(printer, STYLE_FAINT, "on path", "share", "procs");
	}
	vector_for_each(stage, stages) {
		write_name(printer, report->tree, stage);
		write_cells(printer, STYLE_PLAIN, format_duration(stage->critical_ns).text,
			    format_share(stage->critical_ns, report->job.wall_ns).text,
			    format_count(stage->process_count).text);
	}
}
