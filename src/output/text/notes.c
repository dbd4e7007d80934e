/* The two lists of sentences: what to change, and what was not measured. */
#include "output/text/sections.h"

void section_findings(struct printer *printer, const finding_list *findings)
{
	if (!findings->count)
		return;
	printer_start_section(printer, "Findings");
	printer_end_line(printer);
	for (size_t i = 0; i < findings->count; i++) {
		AUTO_FREE char *number = xasprintf("%zu.", i + 1);

		printer_move_to(printer, INDENT);
		print_left(printer, STYLE_BOLD, 3, bytes_of(number));
		print_paragraph(printer, STYLE_PLAIN, "%s", findings->items[i].message);
	}
}

void section_gaps(struct printer *printer, const gap_list *gaps)
{
	if (!gaps->count)
		return;
	printer_start_section(printer, "Not measured");
	vector_for_each(gap, gaps) {
		printer_move_to(printer, HEADING_WIDTH);
		print_left(printer, STYLE_FAINT, 2, bytes_of("-"));
		if (gap->count > 1)
			print_paragraph(printer, STYLE_PLAIN, "%s (×%s)", gap->message,
					format_count(gap->count).text);
		else
			print_paragraph(printer, STYLE_PLAIN, "%s", gap->message);
	}
}
