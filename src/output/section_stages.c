/* The commands that a job ran in turn, each with all that it started. */
#include "analysis/stages.h"
#include "base/text.h"
#include "output/sections.h"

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

/* A recursive make runs the same command in each folder, so one that moved is given its folder. */
static void write_name(struct page *page, const struct tree *tree, const struct process *process)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct bytes label = strings_get(&tree->strings, process->label);
	string_id first_cwd = tree->processes.items[tree->root].cwd;

	buffer_append(&name, label.data, label.size);
	if (process->cwd != NO_ID && first_cwd != NO_ID && process->cwd != first_cwd)
		buffer_printf(&name, " (in %.*s)",
			      BYTES(text_basename(strings_get(&tree->strings, process->cwd))));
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
		write_name(page, &report->tree, &report->tree.processes.items[stage->process]);
		write_cells(page, INK_PLAIN, format_duration(stage->critical_ns).text,
			    format_share(stage->critical_ns, report->job.wall_ns).text,
			    format_count(stage->process_count).text);
	}
	vector_deinit(&stages);
}
