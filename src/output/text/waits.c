/* "Why it was blocked": the critical path's blocked time, by label and reason. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define NAME_END 36
#define TIME_WIDTH 9
#define COUNT_WIDTH 8
#define MOST_STACK_LINES 2

/* As much as fits, from the innermost function outward. */
static void write_stack(struct printer *printer, const struct report *report, stack_id stack)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };
	const char *joint = "in ";
	int lines = 1;

	profile_list_stack(report->profile, &report->strings, stack, &list);
	printer_move_to(printer, 2 * INDENT);
	for (struct bytes rest = buffer_bytes(&list), name; text_take_item(&rest, &name);) {
		int width = (int)min64(printed_width(name), STANDARD_WIDTH / 2);

		if (printer->column + 3 + width > STANDARD_WIDTH - 4) {
			if (lines++ == MOST_STACK_LINES) {
				print_text(printer, STYLE_FAINT, " < …");
				break;
			}
			printer_end_line(printer);
			printer_move_to(printer, 2 * INDENT);
		}
		print_text(printer, STYLE_FAINT, joint);
		print_left(printer, STYLE_FAINT, width, name);
		joint = " < ";
	}
	printer_end_line(printer);
}

static void write_figures(struct printer *printer, enum style style, const struct wait_group *group)
{
	printer_move_to(printer, NAME_END);
	print_right(printer, style, TIME_WIDTH, format_duration(group->total_ns).text);
	print_right(printer, style, COUNT_WIDTH, format_count(group->count).text);
	printer_move_to(printer, printer->column + INDENT);
}

static void write_group(struct printer *printer, const struct report *report,
			const struct wait_group *group)
{
	struct bytes peer = strings_get(&report->strings, group->peer);

	printer_move_to(printer, INDENT);
	print_left(printer, STYLE_PLAIN, NAME_END - INDENT,
		   strings_get(&report->strings, group->label));
	write_figures(printer, STYLE_PLAIN, group);
	print_text(printer, STYLE_BLUE, wait_reason_name(group->reason) ?: "?");
	if (peer.size) {
		print_text(printer, STYLE_BLUE, ": ");
		print_left(printer, STYLE_PLAIN, STANDARD_WIDTH - printer->column, peer);
	}
	printer_end_line(printer);
	if (group->stack != NO_ID)
		write_stack(printer, report, group->stack);
}

void section_waits(struct printer *printer, const struct report *report, size_t top)
{
	const struct waits *waits = &report->of_job->waits;
	struct wait_group rest = { 0 };
	size_t shown = 0;

	if (!report->of_job->waits.are_notable)
		return;
	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, NAME_END, bytes_of("Why it was blocked"));
	print_right(printer, STYLE_FAINT, TIME_WIDTH, "wall");
	print_right(printer, STYLE_FAINT, COUNT_WIDTH, "waits");
	printer_move_to(printer, printer->column + INDENT);
	print_text(printer, STYLE_FAINT, "reason");
	printer_end_line(printer);
	vector_for_each(group, &waits->groups) {
		if (!shown || (shown < top && group->total_ns > report->job.wall_ns / 200)) {
			write_group(printer, report, group);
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

	printer_move_to(printer, INDENT);
	print_text(printer, STYLE_FAINT, name);
	write_figures(printer, STYLE_FAINT, &rest);
	printer_end_line(printer);
}
