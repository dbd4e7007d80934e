/* "Why it was blocked": the critical path's blocked time, by label, reason and object. */
#include "base/text.h"
#include "output/text/sections.h"

#define MOST_STACK_LINES 2
#define LONGEST_FRAME 40
#define LONGEST_HOST 14
#define CALLER_MARK " < "

void add_stack_lines(struct text_table *table, const struct report *report, stack_id stack,
		     const struct printer *printer)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };
	AUTO(buffer_deinit) struct buffer line = { 0 };
	int room = printer_width(printer) - 2 * INDENT - printed_width(bytes_of(CALLER_MARK "…"));
	const char *mark = "in ";
	int lines = 1;

	profile_list_stack(report->profile, &report->strings, stack, &list);
	for (struct bytes rest = buffer_bytes(&list), name; text_take_item(&rest, &name);
	     mark = CALLER_MARK) {
		int width = (int)min64(printed_width(name), printer_widen(printer, LONGEST_FRAME));

		if (text_width(buffer_bytes(&line)) + (int)strlen(mark) + width > room) {
			if (lines++ == MOST_STACK_LINES) {
				buffer_append_string(&line, CALLER_MARK "…");
				break;
			}
			text_table_add_line(table, 2, buffer_bytes(&line));
			line.size = 0;
		}
		buffer_append_string(&line, mark);
		append_within(&line, name, width);
	}
	text_table_add_line(table, 2, buffer_bytes(&line));
}

/* As in "read on tcp 127.0.0.1:5432, timed out". A sleep needs no more said of it. */
static void add_call(struct text_table *table, const struct report *report,
		     const struct wait_group *group, const struct printer *printer)
{
	const struct object *object = objects_get(&report->of_job->calls.objects, group->object);
	struct bytes name = strings_get(&report->strings, object->name);
	/* Every call that waits on a futex implies it. */
	const char *kind = object->kind == OBJECT_FUTEX ? NULL : object_kind_name(object->kind);
	const char *outcome = group->has_timed_out ? ", timed out" : "";
	AUTO(buffer_deinit) struct buffer line = { 0 };

	if (group->call == CALL_UNKNOWN || group->call == CALL_SLEEP || group->call == CALL_CHILD)
		return;
	buffer_printf(&line, "%s%s%s%s", call_name(group->call), kind ? " on " : "", kind ?: "",
		      name.size ? " " : "");
	append_within(&line, name,
		      printer_width(printer) - 2 * INDENT - (int)(line.size + strlen(outcome)));
	buffer_append_string(&line, outcome);
	text_table_add_line(table, 2, buffer_bytes(&line));
}

/* With the host of the longest wait. */
static struct text_cell waiter_cell(const struct report *report, const struct wait_group *group)
{
	struct bytes label = strings_get(&report->strings, group->label);
	string_id host = report->tree->processes.items[group->process].host;
	AUTO(buffer_deinit) struct buffer place = { 0 };

	if (host == NO_ID)
		return label_text_cell(label);
	buffer_append_string(&place, " (");
	append_start(&place, strings_get(&report->strings, host), LONGEST_HOST);
	buffer_append_string(&place, ")");
	return title_cell(label, STYLE_PLAIN, buffer_string(&place));
}

static void add_group(struct text_table *table, const struct report *report,
		      const struct wait_group *group)
{
	struct bytes peer = strings_get(&report->strings, group->peer);
	struct text_cell reason =
		printf_cell("%s%s", wait_reason_name(group->reason) ?: "?", peer.size ? ": " : "");

	text_cell_append(&reason, STYLE_PLAIN, peer);
	reason.least_suffix = 1;
	text_table_add_row(table, 1, STYLE_PLAIN, waiter_cell(report, group),
			   duration_cell(group->total_ns), count_cell(group->count),
			   styled_cell(STYLE_BLUE, reason));
}

void section_waits(struct printer *printer, const struct report *report, size_t top)
{
	const struct waits *waits = &report->of_job->waits;
	struct wait_group rest = { 0 };
	size_t shown = 0;

	if (!report->of_job->waits.are_notable)
		return;
	TEXT_TABLE(table, { "Why it was blocked", 36 }, { "wall", 9 }, { "waits", 8 },
		   { "reason", .text_margin = 2 });

	vector_for_each(group, &waits->groups) {
		if (!shown || (shown < top && group->total_ns > report->job.wall_ns / 200)) {
			add_group(&table, report, group);
			add_call(&table, report, group, printer);
			if (group->stack != NO_ID)
				add_stack_lines(&table, report, group->stack, printer);
			shown++;
		} else {
			rest.count += group->count;
			rest.total_ns += group->total_ns;
		}
	}
	if (rest.count)
		text_table_add_row(&table, 1, STYLE_FAINT, more_cell(waits->groups.count - shown),
				   duration_cell(rest.total_ns), count_cell(rest.count));
	print_table(printer, &table);
}
