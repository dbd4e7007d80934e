/* Sampled CPU by cgroup, and by command within each. */
#include "base/units.h"
#include "output/text/sections.h"

#define NUMBER_WIDTH 8
#define NAME_END (PAGE_WIDTH - 3 * NUMBER_WIDTH - 2)
#define COMMANDS_PER_CGROUP 3

static void write_use(struct page *page, const struct report *report, enum ink ink, string_id name,
		      const struct tally_row *row)
{
	const struct profile *profile = &report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];
	int64_t wall_ns =
		report->windows.all.count ? report->windows.measured_ns : report->job.wall_ns;

	page_title(page, NAME_END - page->column,
		   name == NO_ID ? bytes_of("(unknown)") : strings_get(&report->tree.strings, name),
		   ink, "");
	page_move_to(page, NAME_END);
	page_right(page, ink, NUMBER_WIDTH + 2, format_duration(row->sum).text);
	page_right(page, ink, NUMBER_WIDTH, format_cpus(row->sum, wall_ns).text);
	/* Samples need not all stand for the same time. */
	page_right(page, ink, NUMBER_WIDTH,
		   (sampled->is_clock ? format_share(row->sum, sampled->period)
				      : format_share(row->count, sampled->samples))
			   .text);
	page_end_line(page);
}

void section_cgroups(struct page *page, const struct report *report, size_t top)
{
	const struct cgroup_use *use = &report->cgroup_use;
	size_t count = use->cgroups.rows.count;

	if (count < (report->windows.all.count ? 1 : 2))
		return;
	page_end_line(page);
	page_left(page, INK_BOLD, NAME_END, bytes_of("Cgroups and their commands"));
	page_right(page, INK_FAINT, NUMBER_WIDTH + 2, "CPU");
	page_right(page, INK_FAINT, NUMBER_WIDTH, "CPUs");
	page_right(page, INK_FAINT, NUMBER_WIDTH, "share");
	page_end_line(page);
	for (size_t i = 0; i < count && i < top; i++) {
		const struct tally_row *cgroup = &use->cgroups.rows.items[i];
		struct tally_view commands = tally_group(&use->commands, cgroup->item);

		page_move_to(page, INDENT);
		write_use(page, report, INK_BLUE, cgroup->item, cgroup);
		for (size_t k = 0;
		     k < commands.count && k < (count > 1 ? COMMANDS_PER_CGROUP : top); k++) {
			page_move_to(page, 2 * INDENT);
			write_use(page, report, INK_PLAIN,
				  report->ranking.commands.items[commands.rows[k].item].name,
				  &commands.rows[k]);
		}
	}
	page_more_of(page, count, top, "cgroup");
}
