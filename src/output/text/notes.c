/* The two lists of sentences: what to change, and what was not measured. */
#include "base/units.h"
#include "output/text/sections.h"

void section_findings(struct page *page, const finding_list *findings)
{
	if (!findings->count)
		return;
	page_start_section(page, "Findings");
	page_end_line(page);
	for (size_t i = 0; i < findings->count; i++) {
		AUTO_FREE char *number = xasprintf("%zu.", i + 1);

		page_move_to(page, INDENT);
		page_left(page, INK_BOLD, 3, bytes_of(number));
		page_paragraph(page, INK_PLAIN, "%s", findings->items[i].message);
	}
}

void section_gaps(struct page *page, const gap_list *gaps)
{
	if (!gaps->count)
		return;
	page_start_section(page, "Not measured");
	vector_for_each(gap, gaps) {
		page_move_to(page, HEADING_WIDTH);
		page_left(page, INK_FAINT, 2, bytes_of("-"));
		if (gap->count > 1)
			page_paragraph(page, INK_PLAIN, "%s (×%s)", gap->message,
				       format_count(gap->count).text);
		else
			page_paragraph(page, INK_PLAIN, "%s", gap->message);
	}
}
