/* Sampled CPU by cgroup, and by command within each. */
#include "base/units.h"
#include "output/text/sections.h"

#define NUMBER_WIDTH 8
#define NAME_END (STANDARD_WIDTH - 3 * NUMBER_WIDTH - 2)
#define COMMANDS_PER_CGROUP 3

static void write_use(struct printer *printer, const struct report *report, enum style style,
		      string_id name, const struct tally_row *row)
{
	const struct profile *profile = report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];
	int64_t wall_ns = report->of_samples->windows.all.count
				  ? report->of_samples->windows.measured_ns
				  : report->job.wall_ns;

	print_title(printer, NAME_END - printer->column,
		    name == NO_ID ? bytes_of("(unknown)") : strings_get(&report->strings, name),
		    style, "");
	printer_move_to(printer, NAME_END);
	print_right(printer, style, NUMBER_WIDTH + 2, format_duration(row->sum).text);
	print_right(printer, style, NUMBER_WIDTH, format_cpus(row->sum, wall_ns).text);
	/* Samples need not all stand for the same time. */
	print_right(printer, style, NUMBER_WIDTH,
		    (sampled->is_clock ? format_share(row->sum, sampled->period)
				       : format_share(row->count, sampled->samples))
			    .text);
	printer_end_line(printer);
}

void section_cgroups(struct printer *printer, const struct report *report, size_t top)
{
	const struct cgroup_use *use = &report->of_samples->cgroup_use;
	size_t count = use->cgroups.rows.count;

	if (count < (report->of_samples->windows.all.count ? 1 : 2))
		return;
	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, NAME_END, bytes_of("Cgroups and their commands"));
	print_right(printer, STYLE_FAINT, NUMBER_WIDTH + 2, "CPU");
	print_right(printer, STYLE_FAINT, NUMBER_WIDTH, "CPUs");
	print_right(printer, STYLE_FAINT, NUMBER_WIDTH, "share");
	printer_end_line(printer);
	for (size_t i = 0; i < count && i < top; i++) {
		const struct tally_row *cgroup = &use->cgroups.rows.items[i];
		struct tally_view commands = tally_group(&use->commands, cgroup->item);

		printer_move_to(printer, INDENT);
		write_use(printer, report, STYLE_BLUE, cgroup->item, cgroup);
		for (size_t k = 0;
		     k < commands.count && k < (count > 1 ? COMMANDS_PER_CGROUP : top); k++) {
			printer_move_to(printer, 2 * INDENT);
			write_use(printer, report, STYLE_PLAIN,
				  report->ranking->commands.items[commands.rows[k].item].name,
				  &commands.rows[k]);
		}
	}
	print_more_of(printer, count, top, "cgroup");
}
