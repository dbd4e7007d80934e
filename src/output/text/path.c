/* "Where the time went": the critical path by process, or for a playbook by task. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define BAR_WIDTH 10
#define NAME_END 36
#define TIME_WIDTH 9
#define SHARE_WIDTH 8
#define LONGEST_HOST 14

static void write_bar(struct page *page, const struct step *step, int64_t longest_ns)
{
	static const enum ink inks[STATE_COUNT] = { INK_GREEN, INK_YELLOW, INK_BLUE, INK_FAINT };
	static const char *const fills[STATE_COUNT] = { "█", "▒", "░", "?" };
	int start = page->column;
	int64_t so_far_ns = 0;

	for (enum state state = 0; state < STATE_COUNT; state++) {
		so_far_ns += step->split.ns[state];
		int end = start + (int)(BAR_WIDTH * ratio(so_far_ns, longest_ns) + 0.5);

		page_repeat(page, inks[state], end - page->column, fills[state]);
	}
	page_move_to(page, start + BAR_WIDTH);
}

/* `longest_ns` scales the bar; 0 leaves it out. */
static void write_figures(struct page *page, enum ink ink, const struct step *step,
			  int64_t longest_ns)
{
	page_move_to(page, NAME_END);
	page_right(page, ink, TIME_WIDTH, format_duration(step->total_ns).text);
	page_move_to(page, page->column + 1);
	write_bar(page, step, longest_ns);
	for (enum state state = 0; state < STATE_UNKNOWN; state++) {
		int64_t ns = step->split.ns[state];
		bool could_be_unknown = !ns && step->split.ns[STATE_UNKNOWN] > step->total_ns / 100;

		page_right(page, ns ? ink : INK_FAINT, SHARE_WIDTH,
			   format_share(could_be_unknown ? UNKNOWN : ns, step->total_ns).text);
	}
	page_end_line(page);
}

static struct bytes name_of(const struct report *report, const struct step *step)
{
	struct bytes name = strings_get(&report->tree.strings, step->label);

	return name.size ? name : bytes_of("(not recorded)");
}

static void write_step(struct page *page, const struct report *report, const struct step *step,
		       int64_t longest_ns)
{
	AUTO_FREE char *times = xasprintf(" ×%s", format_count(step->process_count).text);
	struct bytes name = name_of(report, step);
	const char *suffix = step->process_count > 1 ? times : "";

	page_move_to(page, INDENT);
	page_left(page, INK_PLAIN,
		  (int)min64(NAME_END - INDENT - page_width_of(bytes_of(suffix)),
			     page_width_of(name)),
		  name);
	page_put(page, INK_FAINT, suffix);
	write_figures(page, INK_PLAIN, step, longest_ns);
}

static char *describe_hosts(const struct report *report, const struct task_step *step)
{
	AUTO(buffer_deinit) struct buffer host = { 0 };

	if (step->host == NO_ID)
		return step->host_count > 1
			       ? xasprintf(" (%s hosts)", format_count(step->host_count).text)
			       : xstrdup("");
	text_append_printable(&host, strings_get(&report->tree.strings, step->host));
	struct bytes start = text_prefix(bytes_of(buffer_string(&host)), LONGEST_HOST);
	AUTO_FREE char *others = xasprintf(" +%s", format_count(step->host_count - 1).text);

	return xasprintf(" (%.*s%s%s)", BYTES(start), start.size < host.size ? "…" : "",
			 step->is_shared && step->host_count > 1 ? others : "");
}

static void write_task_step(struct page *page, const struct report *report,
			    const struct task_step *step, int64_t longest_ns)
{
	AUTO_FREE char *hosts = describe_hosts(report, step);
	struct bytes cause = strings_get(&report->tree.strings, step->cause);

	page_move_to(page, INDENT);
	page_row_title(page, NAME_END, name_of(report, &step->step), INK_PLAIN, hosts);
	if (cause.size && page->column + 3 + page_width_of(cause) <= NAME_END) {
		page_put(page, INK_FAINT, " > ");
		page_left(page, INK_PLAIN, page_width_of(cause), cause);
		cause.size = 0;
	}
	write_figures(page, INK_PLAIN, &step->step, longest_ns);
	if (!cause.size)
		return;
	page_move_to(page, 2 * INDENT);
	page_put(page, INK_FAINT, "> ");
	page_left(page, INK_PLAIN, PAGE_WIDTH - page->column, cause);
	page_end_line(page);
}

static void write_heading(struct page *page, int64_t wall_ns)
{
	AUTO_FREE char *heading = xasprintf("Where the %s went", format_duration(wall_ns).text);

	page_end_line(page);
	page_left(page, INK_BOLD, NAME_END, bytes_of(heading));
	page_right(page, INK_FAINT, TIME_WIDTH, "wall");
	page_right(page, INK_GREEN, 1 + BAR_WIDTH + SHARE_WIDTH, "running");
	page_right(page, INK_YELLOW, SHARE_WIDTH, "queued");
	page_right(page, INK_BLUE, SHARE_WIDTH, "blocked");
	page_end_line(page);
}

static void write_crowding(struct page *page, const struct report *report)
{
	int64_t queued_ns = finding_crowded_out_ns(report);

	if (!queued_ns)
		return;
	page_move_to(page, INDENT);
	page_paragraph(
		page, INK_YELLOW,
		"%s of this was queueing, much of it for cores that the job was not using: the "
		"machine was probably busy with other work.",
		format_share(queued_ns, report->job.wall_ns).text);
}

void section_path(struct page *page, const struct report *report, size_t top)
{
	const struct task_step *tasks = report->playbook.steps.items;
	const struct step *steps = report->ranking.steps.items;
	size_t count = tasks ? report->playbook.steps.count : report->ranking.steps.count;
	struct step rest = { 0 };

	if (!count)
		return;
	write_heading(page, report->job.wall_ns);
	for (size_t i = 0; i < count; i++) {
		const struct step *step = tasks ? &tasks[i].step : &steps[i];

		if (i < top && tasks) {
			write_task_step(page, report, &tasks[i], tasks->step.total_ns);
		} else if (i < top) {
			write_step(page, report, step, steps->total_ns);
		} else {
			rest.total_ns += step->total_ns;
			for (enum state state = 0; state < STATE_COUNT; state++)
				rest.split.ns[state] += step->split.ns[state];
		}
	}
	if (rest.total_ns) {
		AUTO_FREE char *name =
			xasprintf("%s more", format_count((int64_t)(count - top)).text);

		page_move_to(page, INDENT);
		page_put(page, INK_FAINT, name);
		write_figures(page, INK_FAINT, &rest, 0);
	}
	write_crowding(page, report);
}
