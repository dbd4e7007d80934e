/* Sampled CPU by cgroup, and by command within each. */
#include "output/text/sections.h"

#define COMMANDS_PER_CGROUP 3

static void add_use(struct text_table *table, const struct report *report, int depth,
		    string_id name, const struct tally_row *row)
{
	const struct profile *profile = report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];
	int64_t wall_ns = report_has_windows(report) ? report->of_samples->windows.measured_ns
						     : report->job.wall_ns;
	enum style style = depth == 1 ? STYLE_BLUE : STYLE_PLAIN;

	text_table_add_row(table, depth, STYLE_PLAIN,
			   title_cell(name_or(report, name, "(unknown)"), STYLE_PLAIN, ""),
			   styled_cell(style, duration_cell(row->sum)),
			   styled_cell(style, figure_cell(format_cpus(row->sum, wall_ns))),
			   /* Samples need not all stand for the same time. */
			   styled_cell(style, sampled->is_clock
						      ? share_cell(row->sum, sampled->period)
						      : share_cell(row->count, sampled->samples)));
}

void section_cgroups(struct printer *printer, const struct report *report, size_t top)
{
	const struct cgroup_use *use = &report->of_samples->cgroup_use;
	size_t count = use->cgroups.rows.count;

	if (count < (report_has_windows(report) ? 1 : 2))
		return;
	TEXT_TABLE(table, { "Cgroups and their commands" }, { "CPU", 10 }, { "CPUs", 8 },
		   { "share", 8 });

	for (size_t i = 0; i < count && i < top; i++) {
		const struct tally_row *cgroup = &use->cgroups.rows.items[i];
		struct tally_view commands = tally_group(&use->commands, cgroup->item);

		add_use(&table, report, 1, cgroup->item, cgroup);
		for (size_t k = 0;
		     k < commands.count && k < (count > 1 ? COMMANDS_PER_CGROUP : top); k++)
			add_use(&table, report, 2,
				report->ranking->commands.items[commands.rows[k].item].name,
				&commands.rows[k]);
	}
	print_table(printer, &table);
	print_more_of(printer, count, top, "cgroup");
}
