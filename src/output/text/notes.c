/* The two lists of sentences: what to change, and what was not measured. */
#include "output/text/sections.h"

/* Of the column of savings, with the blanks before it. */
#define SAVING_WIDTH 9

static void write_finding(struct printer *printer, const finding_list *findings, size_t index,
			  bool shows_savings)
{
	const struct finding *finding = &findings->items[index];
	AUTO_FREE char *number = xasprintf("%zu.", index + 1);

	printer_move_to(printer, INDENT);
	print_left(printer, STYLE_BOLD, 3, bytes_of(number));
	if (shows_savings)
		print_beside_figure(printer, finding->message, SAVING_WIDTH,
				    format_duration(finding->saving_ns).text);
	else
		print_paragraph(printer, STYLE_PLAIN, "%s", finding->message);
}

void section_findings(struct printer *printer, const finding_list *findings)
{
	if (!findings->count)
		return;
	printer_start_section(printer, "Findings");
	printer_end_line(printer);
	for (size_t i = 0; i < findings->count; i++)
		write_finding(printer, findings, i, false);
}

void section_advice(struct printer *printer, const struct report *report, size_t top)
{
	static const char heading[] = "saves about";
	const finding_list *findings = &report->findings;
	bool has_savings = false;

	if (!findings->count)
		return;
	for (size_t i = 0; i < findings->count && i < top; i++)
		has_savings |= is_known(findings->items[i].saving_ns);
	printer_end_line(printer);
	print_text(printer, STYLE_BOLD,
		   has_savings || !report->of_job->pending.groups.count ? "To make it faster"
									: "What to change");
	printer_move_to(printer, STANDARD_WIDTH - (int)strlen(heading));
	print_text(printer, STYLE_FAINT, has_savings ? heading : "");
	printer_end_line(printer);
	for (size_t i = 0; i < findings->count && i < top; i++)
		write_finding(printer, findings, i, has_savings);
}

static void write_gap(struct printer *printer, const struct gap *gap, bool is_first)
{
	if (is_first)
		printer_start_section(printer, "Not measured");
	printer_move_to(printer, HEADING_WIDTH);
	print_left(printer, STYLE_FAINT, 2, bytes_of("-"));
	if (gap->count > 1)
		print_paragraph(printer, STYLE_PLAIN, "%s (×%s)", gap->message,
				format_count(gap->count).text);
	else
		print_paragraph(printer, STYLE_PLAIN, "%s", gap->message);
}

void section_gaps(struct printer *printer, const gap_list *gaps)
{
	vector_for_each(gap, gaps)
		write_gap(printer, gap, gap == gaps->items);
}

void section_serious_gaps(struct printer *printer, const struct report *report, size_t top)
{
	size_t shown = 0;

	vector_for_each(gap, &report->gaps)
		if (shown < top && gap_is_serious(report, gap))
			write_gap(printer, gap, !shown++);
}
