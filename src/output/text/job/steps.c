/* The tables of a build: its CPU by folder, and the steps that stand out. */
#include "output/text/sections.h"

#define BAR_WIDTH 10

static struct text_cell folder_cell(const struct report *report, const struct folder_use *folder)
{
	if (folder->path == NO_ID || folder->target == NO_ID)
		return title_cell(strings_get(&report->strings, folder->path == NO_ID
									? folder->target
									: folder->path),
				  STYLE_PLAIN, "");
	AUTO(buffer_deinit) struct buffer target = { 0 };

	buffer_append_string(&target, " (");
	append_within(&target, strings_get(&report->strings, folder->target), STANDARD_WIDTH / 4);
	buffer_append_string(&target, ")");
	return title_cell(strings_get(&report->strings, folder->path), STYLE_FAINT,
			  buffer_string(&target));
}

/* `most_ns` scales the bar; 0 leaves it out. */
static void add_folder(struct text_table *table, const struct report *report, struct text_cell name,
		       const struct folder_use *folder, int64_t most_ns)
{
	struct text_cell bar = { 0 };

	text_cell_append_bar(&bar, STYLE_GREEN,
			     (int)(BAR_WIDTH * ratio(folder->cpu_ns, most_ns) + 0.5), "█");
	text_table_add_row(table, 1, most_ns ? STYLE_PLAIN : STYLE_FAINT, name,
			   duration_cell(folder->cpu_ns), bar,
			   share_cell(folder->cpu_ns, totals_whole_cpu_ns(report->of_job->totals)),
			   count_cell(folder->step_count));
}

void section_folders(struct printer *printer, const struct report *report, size_t top)
{
	const folder_list *folders = &report->of_job->overview.folders;
	struct folder_use rest = { 0 };

	if (!folders_are_telling(folders))
		return;
	TEXT_TABLE(table, { "Where the CPU went" }, { "CPU", 9 },
		   { .width = 1 + BAR_WIDTH, .text_margin = 1 }, { "share", 8 }, { "steps", 8 });

	vector_for_each(folder, folders) {
		if (table.rows.count < top) {
			add_folder(&table, report, folder_cell(report, folder), folder,
				   folders->items->cpu_ns);
		} else {
			rest.step_count += folder->step_count;
			rest.cpu_ns = add_known(rest.cpu_ns, folder->cpu_ns);
		}
	}
	if (rest.step_count)
		add_folder(&table, report, more_cell(folders->count - top), &rest, 0);
	print_table(printer, &table);
}

void section_top_steps(struct printer *printer, const struct report *report,
		       enum step_ranking ranking, size_t top)
{
	static const struct text_table tables[STEP_RANKING_COUNT] = {
		[STEPS_BY_CPU] = { { { "Slowest steps, by CPU" }, { "took", 10 }, { "CPU", 10 } } },
		[STEPS_BY_POTENTIAL] = { { { "Steps with most to gain" },
					   { "took", 10 },
					   { "saves at most", 15 } } },
		[STEPS_BY_WAIT] = { { { "Steps that waited longest" },
				      { "took", 10 },
				      { "waited", 10 },
				      { "for", 12 } } },
	};
	const struct steps *steps = &report->of_job->steps;
	const step_list *ids = &report->of_job->overview.top_steps[ranking];
	AUTO(text_table_deinit) struct text_table table = tables[ranking];

	for (size_t i = 0; i < ids->count && i < top; i++) {
		const struct step *step = steps_at(steps, ids->items[i]);

		text_table_add_row(&table, 1, STYLE_PLAIN,
				   title_cell(name_or(report, step->label, "?"), STYLE_PLAIN, ""),
				   duration_cell(step_length_ns(step)),
				   duration_cell(step_figure_ns(steps, step, ranking)),
				   ranking == STEPS_BY_WAIT
					   ? text_cell(bytes_of(step_wait_name(step->waited_for)))
					   : EMPTY_CELL);
	}
	if (table.rows.count)
		print_table(printer, &table);
}

void section_slowest_steps(struct printer *printer, const struct report *report, size_t top)
{
	section_top_steps(printer, report, STEPS_BY_CPU, top);
}
