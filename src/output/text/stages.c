/* The commands that a job ran in turn, each with all that it started. */
#include "base/text.h"
#include "output/text/sections.h"

static struct text_cell name_cell(const struct tree *tree, const struct stage *stage)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	struct bytes label = strings_get(tree->strings, stage->label);

	buffer_append(&name, label.data, label.size);
	if (stage->folder.size)
		buffer_printf(&name, " (in %.*s)", BYTES(stage->folder));
	return title_cell(buffer_bytes(&name), STYLE_PLAIN, "");
}

void section_stages(struct printer *printer, const struct report *report)
{
	const stage_list *stages = &report->of_job->stages;
	TEXT_TABLE(table, { "Stages, in order" }, { "on path", 9 }, { "share", 7 },
		   { "procs", 10 });

	vector_for_each(stage, stages)
		text_table_add_row(&table, 1, STYLE_PLAIN, name_cell(report->tree, stage),
				   duration_cell(stage->critical_ns),
				   share_cell(stage->critical_ns, report->job.wall_ns),
				   count_cell(stage->process_count));
	if (stages->count)
		print_table(printer, &table);
}
