/* The tables of tasks, hosts, roles, modules and spans, and what Ansible itself cost. */
#include "base/text.h"
#include "base/units.h"
#include "output/sections.h"

#define NAME_END 29
#define HOST_END 26
#define COLUMN_COUNT 6
#define MOST_COMMANDS 3

static void write_cells(struct page *page, enum ink ink, enum grouping grouping,
			const char *const cells[COLUMN_COUNT])
{
	page_move_to(page, grouping == BY_HOST ? HOST_END : NAME_END);
	for (int i = 0; i < COLUMN_COUNT; i++)
		page_right(page, ink, !i ? 6 : grouping == BY_HOST && i >= 3 ? 10 : 9, cells[i]);
	page_end_line(page);
}

static void write_heading(struct page *page, enum grouping grouping)
{
	static const char *const titles[GROUPING_COUNT] = {
		[BY_TASK] = "Tasks, by CPU", [BY_ROLE] = "Roles", [BY_HOST] = "Hosts",
		[BY_MODULE] = "Modules",     [BY_NAME] = "Spans",
	};
	static const char *const of_hosts[] = { "tasks",     "in tasks",  "CPU",
						"core wait", "fork wait", "host wait" };
	static const char *const of_others[] = { "runs", "wall",  "on path",
						 "CPU",	 "procs", "peak RSS" };

	page_end_line(page);
	page_put(page, INK_BOLD, titles[grouping]);
	write_cells(page, INK_FAINT, grouping, grouping == BY_HOST ? of_hosts : of_others);
}

static void write_row(struct page *page, enum grouping grouping, struct bytes name,
		      const struct group *group)
{
	const struct load *load = &group->load;
	AUTO_FREE char *failures =
		xasprintf(" (%s failed)", format_count(group->failed_count).text);
	struct figure count = format_count(group->count), cpu = format_duration(load->cpu_ns);

	page_move_to(page, INDENT);
	page_row_title(page, grouping == BY_HOST ? HOST_END : NAME_END, name, INK_RED,
		       group->failed_count ? failures : "");
	if (grouping == BY_HOST)
		write_cells(page, INK_PLAIN, grouping,
			    (const char *[]){ count.text, format_duration(group->total_ns).text,
					      cpu.text, format_duration(load->runqueue_ns).text,
					      format_duration(load->slot_wait_ns).text,
					      format_duration(load->host_wait_ns).text });
	else
		write_cells(page, INK_PLAIN, grouping,
			    (const char *[]){ count.text, format_duration(group->wall_ns).text,
					      format_duration(load->critical_ns).text, cpu.text,
					      format_count(load->process_count).text,
					      format_size(load->peak_rss_bytes).text });
}

static void append_text(struct buffer *out, const struct report *report, string_id id)
{
	struct bytes text =
		id == NO_ID ? bytes_of("(unnamed)") : strings_get(&report->tree.strings, id);

	buffer_append(out, text.data, text.size);
}

static void append_name(struct buffer *out, const struct report *report, enum grouping grouping,
			const struct group *group)
{
	const struct span *parent =
		spans_at(&report->spans, spans_at(&report->spans, group->first)->parent);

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
	const struct group *group = &report->groups.by[BY_TASK].items[task];
	struct tally_view commands = tally_group(&report->groups.task_commands, task);
	process_id controller = spans_at(&report->spans, group->first)->owner;

	for (size_t i = 0; i < commands.count && i < MOST_COMMANDS; i++) {
		const struct tally_row *row = &commands.rows[i];

		if (row->sum <= group->load.cpu_ns / 20)
			break;
		size_t size_before = line->size;

		buffer_append_string(line, line->size ? ", " : "");
		if (row->item == report->tree.processes.items[controller].command)
			buffer_append_string(line, "workers");
		else
			append_text(line, report, report->ranking.commands.items[row->item].name);
		buffer_printf(line, " %s", format_duration(row->sum).text);
		if (i && page_width_of(buffer_bytes(line)) > PAGE_WIDTH - 2 * INDENT) {
			line->size = size_before;
			break;
		}
	}
}

static void write_task_details(struct page *page, const struct report *report, uint32_t task)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct group *group = &report->groups.by[BY_TASK].items[task];
	struct bytes path = strings_get(&report->tree.strings,
					spans_at(&report->spans, group->first)->texts[TEXT_PATH]);
	const char *roles = path.size ? strstr(path.data, "/roles/") : NULL;

	/* Most roles have a main.yml. */
	if (path.size)
		buffer_append_string(&line,
				     roles ? roles + strlen("/roles/") : text_basename(path).data);
	if (group->load.process_count > group->count) /* it ran more than its workers */
		append_costliest(&line, report, task);
	if (!line.size)
		return;
	page_move_to(page, 2 * INDENT);
	page_left(page, INK_FAINT, PAGE_WIDTH - page->column, buffer_bytes(&line));
	page_end_line(page);
}

static void write_table(struct page *page, const struct report *report, enum grouping grouping,
			size_t top)
{
	const group_list *groups = &report->groups.by[grouping];
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (!groups->count)
		return;
	write_heading(page, grouping);
	for (uint32_t i = 0; i < groups->count && i < top; i++) {
		name.size = 0;
		append_name(&name, report, grouping, &groups->items[i]);
		write_row(page, grouping, buffer_bytes(&name), &groups->items[i]);
		if (grouping == BY_TASK)
			write_task_details(page, report, i);
	}
	/* Their times overlap, so no sum of them would mean much. */
	page_more_rows(page, INDENT, groups->count, top);
}

static const char *largest_cost(const struct playbook *playbook)
{
	const struct {
		const char *name;
		int64_t ns;
	} costs[] = {
		{ "the controller's CPU",
		  playbook->controller_cpu_ns - known_or(playbook->fork_ns, 0) },
		{ "forking", playbook->fork_ns },
		{ "the workers' CPU", playbook->worker_cpu_ns },
		{ "the commands' CPU", playbook->command_cpu_ns },
		{ "shared CPU", playbook->shared_cpu_ns },
		{ "waiting for a core", playbook->runqueue_ns },
	};
	size_t largest = 0;

	for (size_t i = 1; i < ARRAY_SIZE(costs); i++)
		if (costs[i].ns > costs[largest].ns)
			largest = i;
	return costs[largest].name;
}

static void write_costs(struct page *page, const struct report *report)
{
	const struct playbook *playbook = &report->playbook;
	int64_t host_count = (int64_t)report->groups.by[BY_HOST].count;

	page_start_section(page, "Ansible");
	page_paragraph(page, INK_PLAIN,
		       "Start-up took %s. CPU: %s in the controller (%s of it forking), "
		       "%s in workers, %s in their commands, %s shared. "
		       "Tasks waited %s for a core. The largest of these is %s.",
		       format_duration(playbook->startup_ns).text,
		       format_duration(playbook->controller_cpu_ns).text,
		       format_duration(playbook->fork_ns).text,
		       format_duration(playbook->worker_cpu_ns).text,
		       format_duration(playbook->command_cpu_ns).text,
		       format_duration(playbook->shared_cpu_ns).text,
		       format_duration(playbook->runqueue_ns).text, largest_cost(playbook));
	if (host_count < 2 || !is_known(playbook->slot_wait_ns))
		return;
	page_move_to(page, HEADING_WIDTH);
	page_paragraph(page, INK_PLAIN,
		       "The average host spent %s in tasks, %s waiting for a fork and %s waiting "
		       "for other hosts.",
		       format_duration(playbook->task_ns / host_count).text,
		       format_duration(playbook->slot_wait_ns / host_count).text,
		       format_duration(playbook->host_wait_ns / host_count).text);
}

void section_playbook(struct page *page, const struct report *report,
		      struct summary_options options)
{
	size_t top = (size_t)options.top;

	/* The short form has to leave room for the rest. */
	write_table(page, report, BY_TASK, options.is_in_full ? top : top / 2);
	if (report->groups.by[BY_TASK].count &&
	    report->playbook.shared_cpu_ns >
		    max64(report->playbook.command_cpu_ns, report->totals.cpu_ns / 10)) {
		page_move_to(page, INDENT);
		page_paragraph(page, INK_YELLOW,
			       "These rows lack %s of shared CPU, such as that of modules under "
			       "Mitogen. Go by their wall time.",
			       format_duration(report->playbook.shared_cpu_ns).text);
	}
	write_table(page, report, BY_HOST, options.is_in_full ? top : top / 2);
	if (options.is_in_full) {
		write_table(page, report, BY_ROLE, top);
		write_table(page, report, BY_MODULE, top);
	}
	if (report->playbook.parts)
		write_costs(page, report);
}

void section_spans(struct page *page, const struct report *report, size_t top)
{
	write_table(page, report, BY_NAME, top);
}
