/* What forks and their page faults cost. */
#include "output/text/sections.h"

static void write_faults(struct printer *printer, const struct forks *forks, const char *parent)
{
	printer_move_to(printer, HEADING_WIDTH);
	print_paragraph(printer, STYLE_PLAIN,
			"Page faults of %s: %s while it booted, then %s (%s a child).", parent,
			format_count(forks->parent_boot_faults).text,
			format_count(forks->parent_faults).text,
			format_count(forks_per_child(forks, forks->parent_faults)).text);
	printer_move_to(printer, HEADING_WIDTH);
	print_paragraph(
		printer, STYLE_PLAIN,
		"Of its %s %s: %s (%s each). A fault cost %s in a parent and %s in a child.",
		format_count(forks->child_count).text,
		plural(forks->child_count, "descendant", "descendants"),
		format_count(forks->child_faults).text,
		format_count(forks_per_child(forks, forks->child_faults)).text,
		format_duration(forks->parent_fault_ns).text,
		format_duration(forks->child_fault_ns).text);
}

void section_forks(struct printer *printer, const struct forks *forks, const char *parent,
		   int64_t cpu_ns, int64_t wall_ns)
{
	printer_start_section(printer, "Forks");
	print_paragraph(
		printer, STYLE_PLAIN, "%s timed, %s in all: p50 %s, p99 %s (allows %s a second).",
		format_count(forks->latencies.total).text, format_duration(forks->total_ns).text,
		format_duration(forks_percentile_ns(forks, 50)).text,
		format_duration(forks_percentile_ns(forks, 99)).text,
		format_count(forks_rate_at_p99(forks)).text);
	if (parent)
		write_faults(printer, forks, parent);
	if (!is_known(forks->total_waste_ns))
		return;
	printer_move_to(printer, HEADING_WIDTH);
	print_paragraph(printer, STYLE_PLAIN,
			"Estimated loss: %s to page faults, %s with forks and waits (%s of CPU, %s "
			"of wall).",
			format_duration(forks->fault_waste_ns).text,
			format_duration(forks->total_waste_ns).text,
			format_share(forks->cpu_waste_ns, cpu_ns).text,
			format_share(forks->total_waste_ns, wall_ns).text);
}
