/* "Why it was blocked": the critical path's blocked time, by label and reason. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define NAME_END 36
#define TIME_WIDTH 9
#define COUNT_WIDTH 8
#define MOST_STACK_LINES 2

/* As much as fits, from the innermost function outward. */
static void write_stack(struct page *page, const struct report *report, stack_id stack)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };
	const char *joint = "in ";
	int lines = 1;

	waits_list_stack(report, stack, &list);
	page_move_to(page, 2 * INDENT);
	for (struct bytes rest = buffer_bytes(&list), name; text_take_item(&rest, &name);) {
		int width = (int)min64(page_width_of(name), PAGE_WIDTH / 2);

		if (page->column + 3 + width > PAGE_WIDTH - 4) {
			if (lines++ == MOST_STACK_LINES) {
				page_put(page, INK_FAINT, " < …");
				break;
			}
			page_end_line(page);
			page_move_to(page, 2 * INDENT);
		}
		page_put(page, INK_FAINT, joint);
		page_left(page, INK_FAINT, width, name);
		joint = " < ";
	}
	page_end_line(page);
}

static void write_figures(struct page *page, enum ink ink, const struct wait_group *group)
{
	page_move_to(page, NAME_END);
	page_right(page, ink, TIME_WIDTH, format_duration(group->total_ns).text);
	page_right(page, ink, COUNT_WIDTH, format_count(group->count).text);
	page_move_to(page, page->column + INDENT);
}

static void write_group(struct page *page, const struct report *report,
			const struct wait_group *group)
{
	struct bytes peer = strings_get(&report->tree.strings, group->peer);

	page_move_to(page, INDENT);
	page_left(page, INK_PLAIN, NAME_END - INDENT,
		  strings_get(&report->tree.strings, group->label));
	write_figures(page, INK_PLAIN, group);
	page_put(page, INK_BLUE, wait_reason_name(group->reason) ?: "?");
	if (peer.size) {
		page_put(page, INK_BLUE, ": ");
		page_left(page, INK_PLAIN, PAGE_WIDTH - page->column, peer);
	}
	page_end_line(page);
	if (group->stack != NO_ID)
		write_stack(page, report, group->stack);
}

void section_waits(struct page *page, const struct report *report, size_t top)
{
	const struct waits *waits = &report->waits;
	struct wait_group rest = { 0 };
	size_t shown = 0;

	if (!waits_are_worth_telling(report))
		return;
	page_end_line(page);
	page_left(page, INK_BOLD, NAME_END, bytes_of("Why it was blocked"));
	page_right(page, INK_FAINT, TIME_WIDTH, "wall");
	page_right(page, INK_FAINT, COUNT_WIDTH, "waits");
	page_move_to(page, page->column + INDENT);
	page_put(page, INK_FAINT, "reason");
	page_end_line(page);
	vector_for_each(group, &waits->groups) {
		if (!shown || (shown < top && group->total_ns > report->job.wall_ns / 200)) {
			write_group(page, report, group);
			shown++;
		} else {
			rest.count += group->count;
			rest.total_ns += group->total_ns;
		}
	}
	if (!rest.count)
		return;
	AUTO_FREE char *name =
		xasprintf("%s more", format_count((int64_t)(waits->groups.count - shown)).text);

	page_move_to(page, INDENT);
	page_put(page, INK_FAINT, name);
	write_figures(page, INK_FAINT, &rest);
	page_end_line(page);
}
