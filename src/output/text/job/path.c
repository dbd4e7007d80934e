/* "Where the time went": the critical path by process, or for a playbook by task. */
#include "output/text/sections.h"

#define BAR_WIDTH 10
#define LONGEST_HOST 14

static struct text_cell bar_cell(const struct path_row *row, int64_t longest_ns)
{
	static const enum style styles[STATE_COUNT] = { STYLE_GREEN, STYLE_YELLOW, STYLE_BLUE,
							STYLE_FAINT };
	static const char *const fills[STATE_COUNT] = { "█", "▒", "░", "?" };
	struct text_cell bar = { 0 };
	int64_t so_far_ns = 0;
	int length = 0;

	for (enum state state = 0; state < STATE_COUNT; state++) {
		so_far_ns += row->split.ns[state];
		int end = (int)(BAR_WIDTH * ratio(so_far_ns, longest_ns) + 0.5);

		text_cell_append_bar(&bar, styles[state], end - length, fills[state]);
		length = end;
	}
	return bar;
}

static struct text_cell state_cell(const struct path_row *row, enum state state)
{
	int64_t ns = row->split.ns[state];
	bool could_be_unknown = !ns && row->split.ns[STATE_UNKNOWN] > row->total_ns / 100;

	return styled_cell(ns ? STYLE_PLAIN : STYLE_FAINT,
			   share_cell(could_be_unknown ? UNKNOWN : ns, row->total_ns));
}

/* `longest_ns` scales the bar; 0 leaves it out. */
static void add_step(struct text_table *table, enum style style, struct text_cell name,
		     const struct path_row *row, int64_t longest_ns)
{
	text_table_add_row(table, 1, style, name, duration_cell(row->total_ns),
			   bar_cell(row, longest_ns), state_cell(row, STATE_RUNNING),
			   state_cell(row, STATE_RUNNABLE), state_cell(row, STATE_BLOCKED));
}

static struct bytes name_of(const struct report *report, const struct path_row *row)
{
	struct bytes name = strings_get(&report->strings, row->label);

	return name.size
		       ? name
		       : bytes_of(report_is_narrowed(report) ? "(not selected)" : "(not recorded)");
}

static struct text_cell label_cell(const struct report *report, const struct path_row *row)
{
	AUTO_FREE char *times = xasprintf(" ×%s", format_count(row->process_count).text);
	struct text_cell cell = label_text_cell(name_of(report, row));

	if (row->process_count > 1)
		text_cell_append(&cell, STYLE_FAINT, bytes_of(times));
	if (row->daemon_ns > row->total_ns / 2)
		text_cell_append(&cell, STYLE_FAINT, bytes_of(" (daemon)"));
	return cell;
}

/* "Migrate (db1 +2) > psql" */
static struct text_cell task_cell(const struct report *report, const struct task_row *row,
				  int longest_host)
{
	AUTO(buffer_deinit) struct buffer hosts = { 0 };

	if (row->host != NO_ID) {
		buffer_append_string(&hosts, " (");
		append_start(&hosts, strings_get(&report->strings, row->host), longest_host);
		if (row->is_shared && row->host_count > 1)
			buffer_printf(&hosts, " +%s", format_count(row->host_count - 1).text);
		buffer_append_string(&hosts, ")");
	} else if (row->host_count > 1) {
		buffer_printf(&hosts, " (%s hosts)", format_count(row->host_count).text);
	}
	struct text_cell cell =
		title_cell(name_of(report, &row->time), STYLE_PLAIN, buffer_string(&hosts));

	text_cell_set_detail(&cell, strings_get(&report->strings, row->cause));
	return wrapping_cell(cell);
}

void section_crowding(struct printer *printer, const struct report *report)
{
	int64_t queued_ns = report->of_job->crowded_out_ns;
	int64_t other_ns = report->of_job->machine.other_cpu_ns;

	if (!queued_ns)
		return;
	printer_move_to(printer, INDENT);
	if (is_known(other_ns))
		print_paragraph(printer, STYLE_YELLOW,
				"%s of this was queueing, while other work on the machine kept %s "
				"cores busy.",
				format_share(queued_ns, report->job.wall_ns).text,
				format_cpus(other_ns, report->job.wall_ns).text);
	else
		print_paragraph(printer, STYLE_YELLOW,
				"%s of this was queueing, much of it for cores that the job was "
				"not using: the "
				"machine was probably busy with other work.",
				format_share(queued_ns, report->job.wall_ns).text);
}

void section_path(struct printer *printer, const struct report *report, size_t top)
{
	const struct task_row *tasks = report->of_job->playbook.path_rows.items;
	const struct path_row *rows = report->ranking->path_rows.items;
	size_t count =
		tasks ? report->of_job->playbook.path_rows.count : report->ranking->path_rows.count;
	struct path_row rest = { 0 };

	if (!count)
		return;
	AUTO_FREE char *title =
		xasprintf("Where the %s went", format_duration(report->job.wall_ns).text);
	TEXT_TABLE(table, { title }, { "wall", 9 }, { .width = 1 + BAR_WIDTH, .text_margin = 1 },
		   { "running", 8, .style = STYLE_GREEN }, { "queued", 8, .style = STYLE_YELLOW },
		   { "blocked", 8, .style = STYLE_BLUE });

	for (size_t i = 0; i < count; i++) {
		const struct path_row *row = tasks ? &tasks[i].time : &rows[i];

		if (i < top && tasks) {
			add_step(&table, STYLE_PLAIN,
				 task_cell(report, &tasks[i], printer_widen(printer, LONGEST_HOST)),
				 row, tasks->time.total_ns);
		} else if (i < top) {
			add_step(&table, STYLE_PLAIN, label_cell(report, row), row, rows->total_ns);
		} else {
			rest.total_ns += row->total_ns;
			for (enum state state = 0; state < STATE_COUNT; state++)
				rest.split.ns[state] += row->split.ns[state];
		}
	}
	if (rest.total_ns)
		add_step(&table, STYLE_FAINT, more_cell(count - top), &rest, 0);
	print_table(printer, &table);
}
