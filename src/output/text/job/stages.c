/* The commands that a job ran in turn, each with all that it started. */
#include "base/text.h"
#include "output/text/sections.h"

void section_stages(struct printer *printer, const struct report *report)
{
	const stage_list *stages = &report->of_job->stages;
	TEXT_TABLE(table, { "Stages, in order" }, { "on path", 9 }, { "share", 7 },
		   { "procs", 10 });

	vector_for_each(stage, stages) {
		AUTO(buffer_deinit) struct buffer name = { 0 };
		struct bytes label = strings_get(&report->strings, stage->label);

		buffer_append(&name, label.data, label.size);
		if (stage->folder.size)
			buffer_printf(&name, " (in %.*s)", BYTES(stage->folder));
		text_table_add_row(&table, 1, STYLE_PLAIN,
				   title_cell(buffer_bytes(&name), STYLE_PLAIN, ""),
				   duration_cell(stage->critical_ns),
				   share_cell(stage->critical_ns, report->job.wall_ns),
				   count_cell(stage->process_count));
	}
	if (stages->count)
		print_table(printer, &table);
}
