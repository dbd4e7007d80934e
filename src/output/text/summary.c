#include "output/text/summary.h"

#include "analysis/label/label.h"
#include "base/text.h"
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

void section_selection(struct printer *printer, const struct report *report)
{
	if (!report_is_narrowed(report))
		return;
	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN, "only %s, from %s into the job's %s",
			strings_get(&report->strings, report->part.title).data,
			format_duration(report->part.start_ns).text,
			format_duration(report->part.whole_wall_ns).text);
}

void section_headline(struct printer *printer, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct job_facts *job = &report->job;
	int64_t count = (int64_t)report->tree->processes.count;

	buffer_printf(&line, "%s wall, %s CPU", format_duration(job->wall_ns).text,
		      format_duration(report->of_job->totals.cpu_ns).text);
	if (job->cores > 0)
		buffer_printf(&line, " on %s %s (%s busy)", format_count(job->cores).text,
			      plural(job->cores, "core", "cores"),
			      format_share(report->of_job->totals.cpu_ns,
					   scale64(job->wall_ns, job->cores, 1))
				      .text);
	if (is_known(report->of_job->totals.daemon_cpu_ns))
		buffer_printf(&line, ", %s of it in daemons",
			      format_duration(report->of_job->totals.daemon_cpu_ns).text);
	if (report->of_job->totals.remote_cpu_ns > 0)
		buffer_printf(&line, ", %s CPU on hosts",
			      format_duration(report->of_job->totals.remote_cpu_ns).text);
	buffer_printf(&line, ", %s %s", format_count(count).text,
		      plural(count, "process", "processes"));
	append_ending(&line, job);
	section_selection(printer, report);
	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&line));
}

static void write_sampling_headline(struct printer *printer, const struct report *report)
{
	int64_t samples = report->profile->sample_count;
	int64_t count = (int64_t)report->tree->processes.count;

	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN, "%s %s over %s, %s %s", format_count(samples).text,
			plural(samples, "sample", "samples"),
			format_duration(report->job.wall_ns).text, format_count(count).text,
			plural(count, "process", "processes"));
}

static void write_command_line(struct printer *printer, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	struct bytes argv = strings_get(&report->strings, report->job.argv);

	if (!argv.size)
		return;
	label_append_command_line(&line, argv);
	printer_start_section(printer, "Command");
	print_left(printer, STYLE_PLAIN, printer_width(printer) - HEADING_WIDTH,
		   buffer_bytes(&line));
	printer_end_line(printer);
}

void section_chart(struct printer *printer, const struct report *report)
{
	static const char *const heights[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	enum {
		PER_COLUMN = UTILISATION_INTERVALS / CHART_WIDTH,
		TALLEST = 8
	};
	AUTO(buffer_deinit) struct buffer chart = { 0 };

	if (!report->of_job->utilisation.count || report->job.cores < 1)
		return;
	for (int first = 0; first < UTILISATION_INTERVALS; first += PER_COLUMN) {
		const struct interval *intervals = &report->of_job->utilisation.intervals[first];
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
	printer_start_section(printer, "Cores busy");
	print_text(printer, STYLE_GREEN, buffer_string(&chart));
	printer_end_line(printer);
	printer_move_to(printer, HEADING_WIDTH);
	print_text(printer, STYLE_FAINT, "0");
	struct figure end = format_duration(report->job.wall_ns);

	printer_move_to(printer, HEADING_WIDTH + CHART_WIDTH - printed_width(bytes_of(end.text)));
	print_text(printer, STYLE_FAINT, end.text);
	printer_end_line(printer);
}

static void write_forks(struct printer *printer, const struct report *report)
{
	const struct forks *forks = &report->of_job->forks;
	AUTO_FREE char *parent = NULL;

	if (!forks->latencies.total)
		return;
	if (forks->parent != NO_ID) {
		uint32_t command = programs_main_of(report->tree, forks->parent).command;

		parent =
			xasprintf("`%s`", strings_get(&report->strings,
						      report->ranking->commands.items[command].name)
						  .data);
	}
	section_forks(printer, forks, parent, report->of_job->totals.cpu_ns, report->job.wall_ns);
}

static void summarise_samples(struct printer *printer, const struct report *report,
			      struct summary_options options)
{
	bool is_merged = report_has_windows(report);
	size_t top = (size_t)options.top;

	if (is_merged)
		section_windows(printer, report, top);
	else
		write_sampling_headline(printer, report);
	section_cgroups(printer, report, top);
	section_profile(printer, report, options);
	if (is_merged)
		section_counter_totals(printer, report, top);
	else
		counters_write_table(printer, report, &report->counters, false);
}

static void summarise_job(struct printer *printer, const struct report *report,
			  struct summary_options options)
{
	size_t top = (size_t)options.top;

	section_headline(printer, report);
	section_advice(printer, report, SIZE_MAX);
	section_bottleneck(printer, report, report->findings.count > 0);
	write_command_line(printer, report);
	section_chart(printer, report);
	section_pending_waits(printer, report, top);
	section_tests(printer, report, top);
	if (report->of_job->overview.is_busy_build) {
		section_folders(printer, report, top);
		section_slowest_steps(printer, report, top);
	}
	section_path(printer, report, top);
	section_crowding(printer, report);
	section_ssh(printer, report);
	section_ssh_tables(printer, report, top);
	section_waits(printer, report, top);
	section_stages(printer, report);
	section_playbook(printer, report, top);
	section_spans(printer, report, BY_NAME, top);
	section_commands(printer, report, top);
	if (report->of_job->steps.groups.count) {
		section_top_steps(printer, report, STEPS_BY_POTENTIAL, top);
		section_top_steps(printer, report, STEPS_BY_WAIT, top);
	}
	section_profile(printer, report, options);
	write_forks(printer, report);
	counters_write_table(printer, report, &report->counters, false);
}

static void summarise_counts(struct printer *printer, const struct report *report, bool is_in_full)
{
	if (is_in_full)
		write_command_line(printer, report);
	counters_write_table(printer, report, &report->counters, false);
}

void summary_write(struct printer *printer, const struct report *report,
		   struct summary_options options)
{
	if (report->kind == REPORT_VMS)
		section_vms(printer, report, (size_t)options.top);
	else if (report->kind == REPORT_SAMPLES)
		summarise_samples(printer, report, options);
	else if (report->kind == REPORT_TRACE)
		section_trace(printer, report, (size_t)options.top);
	else if (report->kind == REPORT_COUNTS)
		summarise_counts(printer, report, options.is_in_full);
	else
		summarise_job(printer, report, options);
	section_gaps(printer, &report->gaps);
}
