/* A table of spans: by task, host, role, module or name. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define NAME_END 29
#define HOST_END 26
#define COLUMN_COUNT 6
#define MOST_COMMANDS 3

static void write_cells(struct printer *printer, enum style style, enum grouping grouping,
			const char *const cells[COLUMN_COUNT])
{
	printer_move_to(printer, grouping == BY_HOST ? HOST_END : NAME_END);
	for (int i = 0; i < COLUMN_COUNT; i++)
		print_right(printer, style,
			    !i				    ? 6
			    : grouping == BY_HOST && i >= 3 ? 10
							    : 9,
			    cells[i]);
	printer_end_line(printer);
}

static void write_heading(struct printer *printer, enum grouping grouping)
{
	static const char *const titles[GROUPING_COUNT] = {
		[BY_TASK] = "Tasks, by CPU", [BY_ROLE] = "Roles", [BY_HOST] = "Hosts",
		[BY_MODULE] = "Modules",     [BY_NAME] = "Spans",
	};
	static const char *const of_hosts[] = { "tasks",     "in tasks",  "CPU",
						"core wait", "fork wait", "host wait" };
	static const char *const of_others[] = { "runs", "wall",  "on path",
						 "CPU",	 "procs", "peak RSS" };

	printer_end_line(printer);
	print_text(printer, STYLE_BOLD, titles[grouping]);
	write_cells(printer, STYLE_FAINT, grouping, grouping == BY_HOST ? of_hosts : of_others);
}

static void write_row(struct printer *printer, enum grouping grouping, struct bytes name,
		      const struct group *group)
{
	const struct load *load = &group->load;
	AUTO_FREE char *failures =
		xasprintf(" (%s failed)", format_count(group->failed_count).text);
	struct figure count = format_count(group->count), cpu = format_duration(load->cpu_ns);

	printer_move_to(printer, INDENT);
	print_row_title(printer, grouping == BY_HOST ? HOST_END : NAME_END, name, STYLE_RED,
			group->failed_count ? failures : "");
	if (grouping == BY_HOST)
		write_cells(printer, STYLE_PLAIN, grouping,
			    (const char *[]){ count.text, format_duration(group->total_ns).text,
					      cpu.text, format_duration(load->runqueue_ns).text,
					      format_duration(load->slot_wait_ns).text,
					      format_duration(load->host_wait_ns).text });
	else
		write_cells(printer, STYLE_PLAIN, grouping,
			    (const char *[]){ count.text, format_duration(group->wall_ns).text,
					      format_duration(load->critical_ns).text, cpu.text,
					      format_count(load->process_count).text,
					      format_size(load->peak_rss_bytes).text });
}

static void append_text(struct buffer *out, const struct report *report, string_id id)
{
	struct bytes text = id == NO_ID ? bytes_of("(unnamed)") : strings_get(&report->strings, id);

	buffer_append(out, text.data, text.size);
}

static void append_name(struct buffer *out, const struct report *report, enum grouping grouping,
			const struct group *group)
{
	const struct span *parent =
		spans_at(report->spans, spans_at(report->spans, group->first)->parent);

	if (grouping == BY_NAME && parent) {
		append_text(out, report, parent->texts[TEXT_NAME]);
		/* The span's own name matters more. */
		if (text_width(buffer_bytes(out)) > NAME_END / 3) {
			out->size = text_prefix(buffer_bytes(out), NAME_END / 3 - 1).size;
			buffer_append_string(out, "…");
		}
		buffer_append_string(out, " > ");
	}
	append_text(out, report, group->name);
}

/* Those that took at least a twentieth of a task's CPU, as far as they fit on the line. */
static void append_costliest(struct buffer *line, const struct report *report, uint32_t task)
{
	const struct group *group = &report->groups->by[BY_TASK].items[task];
	struct tally_view commands = tally_group(&report->groups->task_commands, task);
	process_id controller = spans_at(report->spans, group->first)->owner;

	for (size_t i = 0; i < commands.count && i < MOST_COMMANDS; i++) {
		const struct tally_row *row = &commands.rows[i];

		if (row->sum <= group->load.cpu_ns / 20)
			break;
		size_t size_before = line->size;

		buffer_append_string(line, line->size ? ", " : "");
		if (row->item == report->tree->processes.items[controller].command)
			buffer_append_string(line, "workers");
		else
			append_text(line, report, report->ranking->commands.items[row->item].name);
		buffer_printf(line, " %s", format_duration(row->sum).text);
		if (i && printed_width(buffer_bytes(line)) > STANDARD_WIDTH - 2 * INDENT) {
			line->size = size_before;
			break;
		}
	}
}

static void write_task_details(struct printer *printer, const struct report *report, uint32_t task)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct group *group = &report->groups->by[BY_TASK].items[task];
	struct bytes path = strings_get(&report->strings,
					spans_at(report->spans, group->first)->texts[TEXT_PATH]);
	const char *roles = path.size ? strstr(path.data, "/roles/") : NULL;

	/* Most roles have a main.yml. */
	if (path.size)
		buffer_append_string(&line,
				     roles ? roles + strlen("/roles/") : text_basename(path).data);
	if (group->load.process_count > group->count) /* it ran more than its workers */
		append_costliest(&line, report, task);
	if (!line.size)
		return;
	printer_move_to(printer, 2 * INDENT);
	print_left(printer, STYLE_FAINT, STANDARD_WIDTH - printer->column, buffer_bytes(&line));
	printer_end_line(printer);
}

void section_spans(struct printer *printer, const struct report *report, enum grouping grouping,
		   size_t top)
{
	const group_list *groups = &report->groups->by[grouping];
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (!groups->count)
		return;
	write_heading(printer, grouping);
	for (uint32_t i = 0; i < groups->count && i < top; i++) {
		name.size = 0;
		append_name(&name, report, grouping, &groups->items[i]);
		write_row(printer, grouping, buffer_bytes(&name), &groups->items[i]);
		if (grouping == BY_TASK)
			write_task_details(printer, report, i);
	}
	/* Their times overlap, so no sum of them would mean much. */
	print_more_rows(printer, INDENT, groups->count, top);
}
