/* A table of spans: by task, host, role, module or name. */
#include "analysis/spans/labels.h"
#include "base/text.h"
#include "output/text/sections.h"

#define LONGEST_PARENT 9 /* the span's own name matters more */
#define MOST_COMMANDS 3

static struct text_table table_for(enum grouping grouping)
{
	static const char *const titles[GROUPING_COUNT] = {
		[BY_TASK] = "Tasks, by CPU",
		[BY_ROLE] = "Roles",
		[BY_MODULE] = "Modules",
		[BY_NAME] = "Spans",
	};

	if (grouping == BY_HOST)
		return (struct text_table){ { { "Hosts" },
					      { "tasks", 6 },
					      { "in tasks", 9 },
					      { "CPU", 9 },
					      { "core wait", 10 },
					      { "fork wait", 10 },
					      { "host wait", 10 } } };
	return (struct text_table){ { { titles[grouping] },
				      { "runs", 6 },
				      { "wall", 9 },
				      { "on path", 9 },
				      { "CPU", 9 },
				      { "procs", 9 },
				      { "peak RSS", 9 } } };
}

struct text_cell group_name_cell(struct bytes name, const struct group *group)
{
	AUTO_FREE char *failures =
		xasprintf(" (%s failed)", format_count(group->failed_count).text);

	return title_cell(name, STYLE_RED, group->failed_count ? failures : "");
}

static void add_group(struct text_table *table, enum grouping grouping, struct bytes name,
		      const struct group *group)
{
	const struct load *load = &group->load;
	struct text_cell title = wrapping_cell(group_name_cell(name, group));

	if (grouping == BY_HOST)
		text_table_add_row(table, 1, STYLE_PLAIN, title, count_cell(group->count),
				   duration_cell(group->total_ns), duration_cell(load->cpu_ns),
				   duration_cell(load->runqueue_ns),
				   duration_cell(load->slot_wait_ns),
				   duration_cell(load->host_wait_ns));
	else
		text_table_add_row(table, 1, STYLE_PLAIN, title, count_cell(group->count),
				   duration_cell(group->wall_ns), duration_cell(load->critical_ns),
				   duration_cell(load->cpu_ns), count_cell(load->process_count),
				   size_cell(load->peak_rss_bytes));
}

static void append_name(struct buffer *out, const struct report *report, enum grouping grouping,
			const struct group *group, int longest_parent)
{
	const struct span *parent =
		spans_at(report->spans, spans_at(report->spans, group->first)->parent);

	if (grouping == BY_NAME && parent) {
		struct bytes name = name_or(report, parent->texts[TEXT_NAME], "(unnamed)");
		bool is_cut = text_width(name) > longest_parent;

		text_append_printable(out, text_prefix(name, longest_parent - is_cut));
		buffer_append_string(out, is_cut ? "… > " : " > ");
	}
	text_append_printable(out, name_or(report, group->label, "(unnamed)"));
}

/* Those that took at least a twentieth of a task's CPU, as far as they fit on the line. */
static void append_costliest(struct buffer *line, const struct report *report, uint32_t task,
			     int width)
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
			text_append_printable(
				line,
				name_or(report, report->ranking->commands.items[row->item].name,
					"(unnamed)"));
		buffer_printf(line, " %s", format_duration(row->sum).text);
		if (i && printed_width(buffer_bytes(line)) > width) {
			line->size = size_before;
			break;
		}
	}
}

static void add_task_details(struct text_table *table, const struct report *report, uint32_t task,
			     int width)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct group *group = &report->groups->by[BY_TASK].items[task];
	struct bytes path = strings_get(&report->strings,
					spans_at(report->spans, group->first)->texts[TEXT_PATH]);
	struct bytes place = path_from_role(path).size ? path_from_role(path) : text_basename(path);

	/* Most roles have a main.yml. */
	if (path.size && group->label == group->name)
		buffer_append(&line, place.data, place.size);
	if (group->load.process_count > group->count) /* it ran more than its workers */
		append_costliest(&line, report, task, width);
	if (line.size)
		text_table_add_line(table, 2, buffer_bytes(&line));
}

void section_spans(struct printer *printer, const struct report *report, enum grouping grouping,
		   size_t top)
{
	const group_list *groups = &report->groups->by[grouping];
	AUTO(buffer_deinit) struct buffer name = { 0 };
	AUTO(text_table_deinit) struct text_table table = table_for(grouping);

	for (uint32_t i = 0; i < groups->count && i < top; i++) {
		name.size = 0;
		append_name(&name, report, grouping, &groups->items[i],
			    printer_widen(printer, LONGEST_PARENT));
		add_group(&table, grouping, buffer_bytes(&name), &groups->items[i]);
		if (grouping == BY_TASK)
			add_task_details(&table, report, i, printer_width(printer) - 2 * INDENT);
	}
	/* Their times overlap, so no sum of them would mean much. */
	print_top_rows(printer, &table, groups->count, top);
}
