/* The text report of an imported trace, which knows when things ran and nothing of why. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define COLUMN_WIDTH 9
#define BAR_WIDTH 10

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

#define CELLS(...) \
	((const char *const[]){ __VA_ARGS__ }), ARRAY_SIZE(((const char *[]){ __VA_ARGS__ }))

static void write_cells(struct printer *printer, enum style style, const char *const *cells,
			size_t count)
{
	printer_move_to(printer, STANDARD_WIDTH - (int)count * COLUMN_WIDTH);
	for (size_t i = 0; i < count; i++)
		print_right(printer, style, COLUMN_WIDTH, cells[i]);
	printer_end_line(printer);
}

static void write_heading(struct printer *printer, const char *title, const char *const *cells,
			  size_t count)
{
	printer_end_line(printer);
	print_text(printer, STYLE_BOLD, title);
	write_cells(printer, STYLE_FAINT, cells, count);
}

static struct bytes name_or(const struct report *report, string_id name, const char *fallback)
{
	return name == NO_ID ? bytes_of(fallback) : strings_get(&report->strings, name);
}

static void write_row(struct printer *printer, struct bytes name, const char *alarm,
		      const char *const *cells, size_t count)
{
	printer_move_to(printer, INDENT);
	print_title(printer, STANDARD_WIDTH - INDENT - (int)count * COLUMN_WIDTH, name, STYLE_RED,
		    alarm);
	write_cells(printer, STYLE_PLAIN, cells, count);
}

/* " (HOST)" for the host that has most of a task's time on the path. */
static char *describe_host(const struct report *report, const struct tally *hosts,
			   const struct step *step)
{
	struct tally_view view = tally_group(hosts, step->label);

	if (!view.count || view.rows[0].sum <= step->total_ns / 2)
		return xstrdup("");
	return xasprintf(" (%.24s)", name_or(report, view.rows[0].item, "?").data);
}

static void write_step(struct printer *printer, const struct report *report, struct bytes name,
		       const char *suffix, int64_t total_ns)
{
	printer_move_to(printer, INDENT);
	print_title(printer, STANDARD_WIDTH - INDENT - 2 * COLUMN_WIDTH - BAR_WIDTH - 1, name,
		    STYLE_PLAIN, suffix);
	printer_move_to(printer, STANDARD_WIDTH - 2 * COLUMN_WIDTH - BAR_WIDTH);
	print_repeat(printer, STYLE_FAINT,
		     (int)(BAR_WIDTH * ratio(total_ns, report->job.wall_ns) + 0.5), "■");
	write_cells(printer, STYLE_PLAIN,
		    CELLS(format_duration(total_ns).text,
			  format_share(total_ns, report->job.wall_ns).text));
}

static void write_path(struct printer *printer, const struct report *report, size_t top)
{
	AUTO_FREE char *title =
		xasprintf("Where the %s went", format_duration(report->job.wall_ns).text);
	AUTO(tally_deinit) struct tally hosts = { 0 };
	const char *idle = report->groups->by[BY_TASK].count ? "(between tasks)" : "(in no slice)";
	size_t count = report->ranking->steps.count;
	int64_t left_ns = report->job.wall_ns;

	if (!count)
		return;
	vector_for_each(span, &report->spans->all)
		if (span->task != NO_ID && span->load.critical_ns)
			tally_add(&hosts, span->texts[TEXT_NAME], span->texts[TEXT_HOST],
				  span->load.critical_ns);
	tally_sort(&hosts);
	write_heading(printer, title, CELLS("wall", "share"));
	for (size_t i = 0; i < count && i < top; i++) {
		const struct step *step = &report->ranking->steps.items[i];
		AUTO_FREE char *host = describe_host(report, &hosts, step);

		write_step(printer, report, name_or(report, step->label, idle), host,
			   step->total_ns);
		left_ns -= step->total_ns;
	}
	if (count > top)
		write_step(printer, report, bytes_of(format_count((int64_t)(count - top)).text),
			   " more", left_ns);
}

static void write_groups(struct printer *printer, const struct report *report,
			 enum grouping grouping, size_t top)
{
	const group_list *groups = &report->groups->by[grouping];

	if (!groups->count)
		return;
	write_heading(printer, grouping == BY_TASK ? "Tasks" : "Hosts",
		      CELLS(grouping == BY_TASK ? "runs" : "tasks", "total", "wall", "on path"));
	for (size_t i = 0; i < groups->count && i < top; i++) {
		const struct group *group = &groups->items[i];
		AUTO_FREE char *failures =
			xasprintf(" (%s failed)", format_count(group->failed_count).text);

		write_row(printer, name_or(report, group->name, "(unnamed)"),
			  group->failed_count ? failures : "",
			  CELLS(format_count(group->count).text,
				format_duration(group->total_ns).text,
				format_duration(group->wall_ns).text,
				format_duration(group->load.critical_ns).text));
	}
	print_more_rows(printer, INDENT, groups->count, top);
}

static void write_totals(struct printer *printer, const struct report *report, bool is_async,
			 size_t top)
{
	size_t count = 0;

	vector_for_each(total, &report->of_trace->slices.totals) {
		if (total->is_async != is_async || !total->total_ns || ++count > top)
			continue;
		if (count == 1)
			write_heading(printer, is_async ? "Async slices" : "Slices, by self time",
				      CELLS("count", "self", "total", "longest"));
		write_row(printer, name_or(report, total->name, "(unnamed)"), "",
			  CELLS(format_count(total->count).text,
				format_duration(total->self_ns).text,
				format_duration(total->total_ns).text,
				format_duration(total->longest_ns).text));
	}
	print_more_rows(printer, INDENT, count, top);
}

/* The header or function that clang was working on, or the line that cmake was at. */
static struct bytes subject_of(const struct report *report, const struct span *span)
{
	struct bytes detail = attribute_find(buffer_bytes(&span->attributes), "detail");

	return detail.size ? detail : strings_get(&report->strings, span->texts[TEXT_PATH]);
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
	if (lengths.rows.count)
		write_heading(printer, "Longest, by subject", CELLS("total"));
	for (size_t i = 0; i < lengths.rows.count && i < top; i++) {
		const struct span *span = spans_at(report->spans, lengths.rows.items[i].item);
		AUTO_FREE char *title =
			xasprintf("%s %.*s", name_or(report, span->texts[TEXT_NAME], "").data,
				  BYTES(subject_of(report, span)));

		write_row(printer, bytes_of(title), "",
			  CELLS(format_duration(span_length_ns(span)).text));
	}
}

void section_trace(struct printer *printer, const struct report *report, size_t top)
{
	write_headline(printer, report);
	write_path(printer, report, top);
	write_groups(printer, report, BY_TASK, top);
	write_groups(printer, report, BY_HOST, top);
	write_totals(printer, report, false, top);
	write_longest(printer, report, top);
	write_totals(printer, report, true, (top + 1) / 2);
}
