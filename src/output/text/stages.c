/* The commands that a job ran in turn, each with all that it started. */
#include "analysis/path/stages.h"
#include "base/text.h"
#include "output/text/sections.h"

#define NAME_END 54

static void write_cells(struct page *page, enum ink ink, const char *time, const char *share,
			const char *processes)
{
	page_move_to(page, NAME_END);
	page_right(page, ink, 9, time);
	page_right(page, ink, 7, share);
	page_right(page, ink, 10, processes);
	page_end_line(page);
}

static void write_name(struct page *page, const struct tree *tree, const struct stage *stage)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct bytes label = strings_get(&tree->strings, stage->label);

	buffer_append(&name, label.data, label.size);
	if (stage->folder.size)
		buffer_printf(&name, " (in %.*s)", BYTES(stage->folder));
	page_move_to(page, INDENT);
	page_title(page, NAME_END - INDENT, buffer_bytes(&name), INK_PLAIN, "");
}

void section_stages(struct page *page, const struct report *report)
{
	stage_list stages = stages_find(report);

	if (stages.count) {
		page_end_line(page);
		page_put(page, INK_BOLD, "Stages, in order");
		write_cells(page, INK_FAINT, "on path", "share", "procs");
	}
	vector_for_each(stage, &stages) {
		write_name(page, &report->tree, stage);
		write_cells(page, INK_PLAIN, format_duration(stage->critical_ns).text,
			    format_share(stage->critical_ns, report->job.wall_ns).text,
			    format_count(stage->process_count).text);
	}
	vector_deinit(&stages);
}
