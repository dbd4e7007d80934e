/* "Where the time went": the critical path by process, or for a playbook by task. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define BAR_WIDTH 10
#define NAME_END 36
#define TIME_WIDTH 9
#define SHARE_WIDTH 8
#define LONGEST_HOST 14

static void write_bar(struct printer *printer, const struct step *step, int64_t longest_ns)
{
	static const enum style styles[STATE_COUNT] = { STYLE_GREEN, STYLE_YELLOW, STYLE_BLUE,
							STYLE_FAINT };
	static const char *const fills[STATE_COUNT] = { "█", "▒", "░", "?" };
	int start = printer->column;
	int64_t so_far_ns = 0;

	for (enum state state = 0; state < STATE_COUNT; state++) {
		so_far_ns += step->split.ns[state];
		int end = start + (int)(BAR_WIDTH * ratio(so_far_ns, longest_ns) + 0.5);

		print_repeat(printer, styles[state], end - printer->column, fills[state]);
	}
	printer_move_to(printer, start + BAR_WIDTH);
}

/* `longest_ns` scales the bar; 0 leaves it out. */
static void write_figures(struct printer *printer, enum style style, const struct step *step,
			  int64_t longest_ns)
{
	printer_move_to(printer, NAME_END);
	print_right(printer, style, TIME_WIDTH, format_duration(step->total_ns).text);
	printer_move_to(printer, printer->column + 1);
	write_bar(printer, step, longest_ns);
	for (enum state state = 0; state < STATE_UNKNOWN; state++) {
		int64_t ns = step->split.ns[state];
		bool could_be_unknown = !ns && step->split.ns[STATE_UNKNOWN] > step->total_ns / 100;

		print_right(printer, ns ? style : STYLE_FAINT, SHARE_WIDTH,
			    format_share(could_be_unknown ? UNKNOWN : ns, step->total_ns).text);
	}
	printer_end_line(printer);
}

static struct bytes name_of(const struct report *report, const struct step *step)
{
	struct bytes name = strings_get(&report->strings, step->label);

	return name.size ? name : bytes_of("(not recorded)");
}

static void write_step(struct printer *printer, const struct report *report,
		       const struct step *step, int64_t longest_ns)
{
	AUTO_FREE char *times = xasprintf(" ×%s", format_count(step->process_count).text);
	struct bytes name = name_of(report, step);
	const char *suffix = step->process_count > 1 ? times : "";

	printer_move_to(printer, INDENT);
	print_left(printer, STYLE_PLAIN,
		   (int)min64(NAME_END - INDENT - printed_width(bytes_of(suffix)),
			      printed_width(name)),
		   name);
	print_text(printer, STYLE_FAINT, suffix);
	write_figures(printer, STYLE_PLAIN, step, longest_ns);
}

static char *describe_hosts(const struct report *report, const struct task_step *step)
{
	AUTO(buffer_deinit) struct buffer host = { 0 };

	if (step->host == NO_ID)
		return step->host_count > 1
			       ? xasprintf(" (%s hosts)", format_count(step->host_count).text)
			       : xstrdup("");
	text_append_printable(&host, strings_get(&report->strings, step->host));
	struct bytes start = text_prefix(bytes_of(buffer_string(&host)), LONGEST_HOST);
	AUTO_FREE char *others = xasprintf(" +%s", format_count(step->host_count - 1).text);

	return xasprintf(" (%.*s%s%s)", BYTES(start), start.size < host.size ? "…" : "",
			 step->is_shared && step->host_count > 1 ? others : "");
}

static void write_task_step(struct printer *printer, const struct report *report,
			    const struct task_step *step, int64_t longest_ns)
{
	AUTO_FREE char *hosts = describe_hosts(report, step);
	struct bytes cause = strings_get(&report->strings, step->cause);

	printer_move_to(printer, INDENT);
	print_row_title(printer, NAME_END, name_of(report, &step->step), STYLE_PLAIN, hosts);
	if (cause.size && printer->column + 3 + printed_width(cause) <= NAME_END) {
		print_text(printer, STYLE_FAINT, " > ");
		print_left(printer, STYLE_PLAIN, printed_width(cause), cause);
		cause.size = 0;
	}
	write_figures(printer, STYLE_PLAIN, &step->step, longest_ns);
	if (!cause.size)
		return;
	printer_move_to(printer, 2 * INDENT);
	print_text(printer, STYLE_FAINT, "> ");
	print_left(printer, STYLE_PLAIN, STANDARD_WIDTH - printer->column, cause);
	printer_end_line(printer);
}

static void write_heading(struct printer *printer, int64_t wall_ns)
{
	AUTO_FREE char *heading = xasprintf("Where the %s went", format_duration(wall_ns).text);

	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, NAME_END, bytes_of(heading));
	print_right(printer, STYLE_FAINT, TIME_WIDTH, "wall");
	print_right(printer, STYLE_GREEN, 1 + BAR_WIDTH + SHARE_WIDTH, "running");
	print_right(printer, STYLE_YELLOW, SHARE_WIDTH, "queued");
	print_right(printer, STYLE_BLUE, SHARE_WIDTH, "blocked");
	printer_end_line(printer);
}

static void write_crowding(struct printer *printer, const struct report *report)
{
	int64_t queued_ns = report->of_job->crowded_out_ns;

	if (!queued_ns)
		return;
	printer_move_to(printer, INDENT);
	print_paragraph(
		printer, STYLE_YELLOW,
		"%s of this was queueing, much of it for cores that the job was not using: the "
		"machine was probably busy with other work.",
		format_share(queued_ns, report->job.wall_ns).text);
}

void section_path(struct printer *printer, const struct report *report, size_t top)
{
	const struct task_step *tasks = report->of_job->playbook.steps.items;
	const struct step *steps = report->ranking->steps.items;
	size_t count = tasks ? report->of_job->playbook.steps.count : report->ranking->steps.count;
	struct step rest = { 0 };

	if (!count)
		return;
	write_heading(printer, report->job.wall_ns);
	for (size_t i = 0; i < count; i++) {
		const struct step *step = tasks ? &tasks[i].step : &steps[i];

		if (i < top && tasks) {
			write_task_step(printer, report, &tasks[i], tasks->step.total_ns);
		} else if (i < top) {
			write_step(printer, report, step, steps->total_ns);
		} else {
			rest.total_ns += step->total_ns;
			for (enum state state = 0; state < STATE_COUNT; state++)
				rest.split.ns[state] += step->split.ns[state];
		}
	}
	if (rest.total_ns) {
		AUTO_FREE char *name =
			xasprintf("%s more", format_count((int64_t)(count - top)).text);

		printer_move_to(printer, INDENT);
		print_text(printer, STYLE_FAINT, name);
		write_figures(printer, STYLE_FAINT, &rest, 0);
	}
	write_crowding(printer, report);
}
