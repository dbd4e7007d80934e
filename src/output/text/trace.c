/* The text report of an imported trace, which knows when things ran and nothing of why. */
#include "base/text.h"
#include "output/text/builds.h"

#define BAR_WIDTH 10
#define LONGEST_HOST 24

static void write_headline(struct printer *printer, const struct report *report)
{
	int64_t slices = (int64_t)report_span_count(report);
	int64_t hosts = (int64_t)report->groups->by[BY_HOST].count;
	int64_t processes = (int64_t)report->tree->processes.count;

	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN, "a trace of %s, with %s %s %s %s %s%s",
			format_duration(report->job.wall_ns).text, format_count(slices).text,
			plural(slices, "slice", "slices"), hosts ? "on" : "in",
			format_count(hosts ?: processes).text,
			hosts ? plural(hosts, "host", "hosts")
			      : plural(processes, "process", "processes"),
			report->job.is_complete ? "" : ", incomplete");
}

/* " (HOST)" for the host that has most of a task's time on the path. */
static char *describe_host(const struct report *report, const struct tally *hosts,
			   const struct path_row *row, int longest)
{
	struct tally_view view = tally_group(hosts, row->label);

	if (!view.count || view.rows[0].sum <= row->total_ns / 2)
		return xstrdup("");
	return xasprintf(" (%.*s)", longest, name_or(report, view.rows[0].item, "?").data);
}

static void add_step(struct text_table *table, struct text_cell name, int64_t ns, int64_t wall_ns)
{
	struct text_cell bar = { 0 };

	text_cell_append_bar(&bar, STYLE_FAINT, (int)(BAR_WIDTH * ratio(ns, wall_ns) + 0.5), "■");
	text_table_add_row(table, 1, STYLE_PLAIN, name, bar, duration_cell(ns),
			   share_cell(ns, wall_ns));
}

static void write_path(struct printer *printer, const struct report *report, size_t top)
{
	AUTO_FREE char *title =
		xasprintf("Where the %s went", format_duration(report->job.wall_ns).text);
	AUTO(tally_deinit) struct tally hosts = { 0 };
	const char *idle = report->groups->by[BY_TASK].count ? "(between tasks)" : "(in no slice)";
	size_t count = report->ranking->path_rows.count;
	int64_t left_ns = report->job.wall_ns;

	if (!count)
		return;
	vector_for_each(span, &report->spans->all)
		if (span->task != NO_ID && span->load.critical_ns)
			tally_add(&hosts, span->label, span->texts[TEXT_HOST],
				  span->load.critical_ns);
	tally_sort(&hosts);
	TEXT_TABLE(table, { title }, { .width = 1 + BAR_WIDTH, .text_margin = 1 }, { "wall", 9 },
		   { "share", 9 });

	for (size_t i = 0; i < count && i < top; i++) {
		const struct path_row *row = &report->ranking->path_rows.items[i];
		AUTO_FREE char *host =
			describe_host(report, &hosts, row, printer_widen(printer, LONGEST_HOST));

		add_step(&table, title_cell(name_or(report, row->label, idle), STYLE_PLAIN, host),
			 row->total_ns, report->job.wall_ns);
		left_ns -= row->total_ns;
	}
	if (count > top)
		add_step(&table, more_cell(count - top), left_ns, report->job.wall_ns);
	print_table(printer, &table);
}

static void write_groups(struct printer *printer, const struct report *report,
			 enum grouping grouping, size_t top)
{
	const group_list *groups = &report->groups->by[grouping];
	TEXT_TABLE(table, { grouping == BY_TASK ? "Tasks" : "Hosts" },
		   { grouping == BY_TASK ? "runs" : "tasks", 9 }, { "total", 9 }, { "wall", 9 },
		   { "on path", 9 });

	for (size_t i = 0; i < groups->count && i < top; i++) {
		const struct group *group = &groups->items[i];

		text_table_add_row(
			&table, 1, STYLE_PLAIN,
			group_name_cell(name_or(report, group->label, "(unnamed)"), group),
			count_cell(group->count), duration_cell(group->total_ns),
			duration_cell(group->wall_ns), duration_cell(group->load.critical_ns));
	}
	print_top_rows(printer, &table, groups->count, top);
}

static void write_totals(struct printer *printer, const struct report *report, bool is_async,
			 size_t top)
{
	TEXT_TABLE(table, { is_async ? "Async slices" : "Slices, by self time" }, { "count", 9 },
		   { "self", 9 }, { "total", 9 }, { "longest", 9 });
	size_t count = 0;

	vector_for_each(total, &report->of_trace->slices.totals)
		if (total->is_async == is_async && total->total_ns && count++ < top)
			text_table_add_row(&table, 1, STYLE_PLAIN,
					   title_cell(name_or(report, total->name, "(unnamed)"),
						      STYLE_PLAIN, ""),
					   count_cell(total->count), duration_cell(total->self_ns),
					   duration_cell(total->total_ns),
					   duration_cell(total->longest_ns));
	print_top_rows(printer, &table, count, top);
}

/* The header or function that clang was working on, or the line that cmake was at. */
static struct bytes subject_of(const struct report *report, const struct span *span)
{
	struct bytes detail = attribute_find(buffer_bytes(&span->attributes), "detail");
	struct bytes path = strings_get(&report->strings, span->texts[TEXT_PATH]);

	if (detail.size || !path.size)
		return detail;
	/* tsc's slices have their file in their name already. */
	return text_ends_with(name_or(report, span->texts[TEXT_NAME], ""), path.data) ? detail
										      : path;
}

static void write_longest(struct printer *printer, const struct report *report, size_t top)
{
	AUTO(tally_deinit) struct tally lengths = { 0 };

	for (span_id id = 0; id < report->spans->all.count; id++) {
		const struct span *span = spans_at(report->spans, id);

		if (span->task == NO_ID && subject_of(report, span).size)
			tally_add(&lengths, 0, id, span_length_ns(span));
	}
	tally_sort(&lengths);
	TEXT_TABLE(table, { "Longest, by subject" }, { "total", 9 });

	for (size_t i = 0; i < lengths.rows.count && i < top; i++) {
		const struct span *span = spans_at(report->spans, lengths.rows.items[i].item);
		AUTO_FREE char *title =
			xasprintf("%s %.*s", name_or(report, span->texts[TEXT_NAME], "").data,
				  BYTES(subject_of(report, span)));

		text_table_add_row(&table, 1, STYLE_PLAIN,
				   title_cell(bytes_of(title), STYLE_PLAIN, ""),
				   duration_cell(span_length_ns(span)));
	}
	if (lengths.rows.count)
		print_table(printer, &table);
}

void section_trace(struct printer *printer, const struct report *report, size_t top)
{
	section_selection(printer, report);
	if (headline_of_units(printer, report)) {
		section_units(printer, report, top);
		section_compile_costs(printer, report, top);
		return;
	}
	if (headline_of_steps(printer, report)) {
		write_path(printer, report, top);
		section_weights(printer, report, top);
		return;
	}
	write_headline(printer, report);
	write_path(printer, report, top);
	write_groups(printer, report, BY_TASK, top);
	write_groups(printer, report, BY_HOST, top);
	write_totals(printer, report, false, top);
	write_longest(printer, report, top);
	section_compile_costs(printer, report, top);
	write_totals(printer, report, true, (top + 1) / 2);
}
