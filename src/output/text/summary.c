#include "output/text/summary.h"

#include <string.h>

#include "analysis/process/label.h"
#include "base/text.h"
#include "base/units.h"
#include "output/text/counters.h"
#include "output/text/sections.h"

#define CHART_WIDTH 64

static void append_ending(struct buffer *out, const struct job_facts *job)
{
	int64_t signal = status_signal(job->status);
	const char *name = is_known(signal) ? sigabbrev_np((int)signal) : NULL;

	if (!job->is_complete)
		buffer_append_string(out, ", incomplete");
	else if (name)
		buffer_printf(out, ", killed by SIG%s", name);
	else if (is_known(signal))
		buffer_printf(out, ", killed by signal %d", (int)signal);
	else if (is_known(job->status))
		buffer_printf(out, ", exit %s", format_count(status_exit_code(job->status)).text);
}

static void write_headline(struct page *page, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct job_facts *job = &report->job;
	int64_t count = (int64_t)report->tree.processes.count;

	buffer_printf(&line, "%s wall, %s CPU", format_duration(job->wall_ns).text,
		      format_duration(report->totals.cpu_ns).text);
	if (job->cores > 0)
		buffer_printf(
			&line, " on %s %s (%s busy)", format_count(job->cores).text,
			plural(job->cores, "core", "cores"),
			format_share(report->totals.cpu_ns, scale64(job->wall_ns, job->cores, 1))
				.text);
	buffer_printf(&line, ", %s %s", format_count(count).text,
		      plural(count, "process", "processes"));
	append_ending(&line, job);
	page_start_headline(page);
	page_paragraph(page, INK_PLAIN, "%s", buffer_string(&line));
}

static void write_sampling_headline(struct page *page, const struct report *report)
{
	int64_t samples = report->profile.sample_count;
	int64_t count = (int64_t)report->tree.processes.count;

	page_start_headline(page);
	page_paragraph(page, INK_PLAIN, "%s %s over %s, %s %s", format_count(samples).text,
		       plural(samples, "sample", "samples"),
		       format_duration(report->job.wall_ns).text, format_count(count).text,
		       plural(count, "process", "processes"));
}

static void write_command_line(struct page *page, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	struct bytes argv = strings_get(&report->tree.strings, report->job.argv);

	if (!argv.size)
		return;
	label_append_command_line(&line, argv);
	page_start_section(page, "Command");
	page_left(page, INK_PLAIN, PAGE_WIDTH - HEADING_WIDTH, buffer_bytes(&line));
	page_end_line(page);
}

static void write_chart(struct page *page, const struct report *report)
{
	static const char *const heights[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	enum {
		PER_COLUMN = UTILISATION_INTERVALS / CHART_WIDTH,
		TALLEST = 8
	};
	AUTO(buffer_deinit) struct buffer chart = { 0 };

	if (!report->utilisation.count || report->job.cores < 1)
		return;
	for (int first = 0; first < UTILISATION_INTERVALS; first += PER_COLUMN) {
		const struct interval *intervals = &report->utilisation.intervals[first];
		int64_t length_ns = intervals[PER_COLUMN - 1].end_ns - intervals[0].start_ns;
		int64_t cpu_ns = 0;

		for (int i = 0; i < PER_COLUMN; i++)
			cpu_ns = add_known(cpu_ns, intervals[i].cpu_ns);
		double cores = ratio(cpu_ns, length_ns);
		double height = TALLEST * cores / (double)report->job.cores + 0.5;

		/* One busy core among many must still show. */
		buffer_append_string(&chart, heights[height >= TALLEST ? TALLEST
						     : height >= 1     ? (int)height
								       : cores >= 0.1]);
	}
	page_start_section(page, "Cores busy");
	page_put(page, INK_GREEN, buffer_string(&chart));
	page_end_line(page);
	page_move_to(page, HEADING_WIDTH);
	page_put(page, INK_FAINT, "0");
	page_right(page, INK_FAINT, CHART_WIDTH - 1, format_duration(report->job.wall_ns).text);
	page_end_line(page);
}

static void write_forks(struct page *page, const struct report *report, bool is_in_full)
{
	const struct forks *forks = &report->forks;
	AUTO_FREE char *parent = NULL;

	if (!forks->latencies.total)
		return;
	if (is_in_full && forks->parent != NO_ID) {
		uint32_t command = programs_main_of(&report->tree, forks->parent).command;

		parent = xasprintf("`%s`", strings_get(&report->tree.strings,
						       report->ranking.commands.items[command].name)
						   .data);
	}
	section_forks(page, forks, parent, report->totals.cpu_ns, report->job.wall_ns);
}

static void summarise_vms(struct page *page, const struct report *report, size_t top)
{
	section_vm_headline(page, report);
	section_findings(page, &report->findings);
	section_vm_threads(page, report, top);
	section_vm_shares(page, report, top);
	section_vm_exits(page, report, top);
	section_vm_interrupts(page, report, top);
}

static void summarise_samples(struct page *page, const struct report *report,
			      struct summary_options options)
{
	bool is_merged = report->windows.all.count;
	size_t top = (size_t)options.top;

	if (is_merged)
		section_windows(page, report, top);
	else
		write_sampling_headline(page, report);
	section_cgroups(page, report, top);
	section_profile(page, report, options);
	if (is_merged)
		section_counter_totals(page, report, top);
	else
		counters_write_table(page, report, false);
}

static void summarise_job(struct page *page, const struct report *report,
			  struct summary_options options)
{
	size_t top = (size_t)options.top;

	if (!report_is_only_counts(report))
		write_headline(page, report);
	if (options.is_in_full)
		write_command_line(page, report);
	write_chart(page, report);
	section_path(page, report, top);
	section_waits(page, report, top);
	section_findings(page, &report->findings);
	section_stages(page, report);
	section_playbook(page, report, options);
	section_spans(page, report, BY_NAME, top);
	section_commands(page, report, top);
	section_profile(page, report, options);
	write_forks(page, report, options.is_in_full);
	counters_write_table(page, report, false);
}

void summary_write(struct page *page, const struct report *report, struct summary_options options)
{
	if (report_is_of_vms(report))
		summarise_vms(page, report, (size_t)options.top);
	else if (report->job.has_only_samples)
		summarise_samples(page, report, options);
	else if (report->job.has_only_slices)
		section_trace(page, report, (size_t)options.top);
	else
		summarise_job(page, report, options);
	section_gaps(page, &report->gaps);
}
