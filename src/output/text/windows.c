/* Several windows read as one: how CPU went over time, and their counters added up. */
#include "base/time_range.h"
#include "output/text/counters.h"
#include "output/text/sections.h"

#define BAR_WIDTH 16

/* Neighbouring windows, shown as one row. */
struct stretch {
	const struct window *first;
	const struct window *busiest;
	int64_t count;
	int64_t measured_ns;
	int64_t cpu_ns;
};

static struct figure time_of(const struct report *report, int64_t time_ns)
{
	return format_date_time(add_known(report->job.start_unix_ns, time_ns));
}

static void write_headline(struct printer *printer, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	int64_t count = (int64_t)report->of_samples->windows.all.count,
		samples = report->profile->sample_count;

	buffer_printf(&line, "%s %s %s of the %s from %s", format_count(count).text,
		      plural(count, "window covers", "windows cover"),
		      format_duration(report->of_samples->windows.covered_ns).text,
		      format_duration(report->job.wall_ns).text, time_of(report, 0).text);
	if (report->profile->sampled.count)
		buffer_printf(&line, ", with %s %s", format_count(samples).text,
			      plural(samples, "sample", "samples"));
	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&line));
}

static void extend(struct stretch *stretch, const struct window *window)
{
	if (!stretch->count++)
		*stretch = (struct stretch){ window, window, 1, 0, UNKNOWN };
	if (window->cpu_ns > stretch->busiest->cpu_ns)
		stretch->busiest = window;
	if (is_known(window->cpu_ns))
		stretch->measured_ns += window->end_ns - window->start_ns;
	stretch->cpu_ns = add_known(stretch->cpu_ns, window->cpu_ns);
}

static void add_stretch(struct text_table *table, const struct report *report,
			const struct stretch *stretch, double most_cpus)
{
	double cpus = ratio(stretch->cpu_ns, stretch->measured_ns);
	struct text_cell bar = { 0 };

	if (cpus > 0)
		text_cell_append_bar(&bar, STYLE_GREEN,
				     1 + (int)((BAR_WIDTH - 1) * cpus / most_cpus), "█");
	text_table_add_row(table, 1, STYLE_PLAIN,
			   uncut_cell(figure_cell(time_of(report, stretch->first->start_ns))),
			   count_cell(stretch->count),
			   figure_cell(format_cpus(stretch->cpu_ns, stretch->measured_ns)), bar,
			   text_cell(strings_get(&report->strings, stretch->busiest->busiest)));
}

void section_windows(struct printer *printer, const struct report *report, size_t top)
{
	const struct windows *windows = &report->of_samples->windows;
	size_t each = (windows->all.count + top - 1) / top;
	size_t count = (windows->all.count + each - 1) / each;
	AUTO_FREE struct stretch *stretches = xcalloc(count, sizeof(*stretches));
	double most_cpus = 0;

	write_headline(printer, report);
	if (!is_known(windows->cpu_ns) || count < 2)
		return;
	for (size_t i = 0; i < windows->all.count; i++)
		extend(&stretches[i / each], &windows->all.items[i]);
	for (size_t i = 0; i < count; i++)
		if (ratio(stretches[i].cpu_ns, stretches[i].measured_ns) > most_cpus)
			most_cpus = ratio(stretches[i].cpu_ns, stretches[i].measured_ns);
	TEXT_TABLE(table, { "Over time", 22 }, { "windows", 8 }, { "CPUs", 8 },
		   { .width = 1 + BAR_WIDTH, .text_margin = 1 },
		   { report->profile->sampled.count ? "busiest" : "", .text_margin = 1 });

	for (size_t i = 0; i < count; i++)
		add_stretch(&table, report, &stretches[i], most_cpus);
	print_table(printer, &table);
}

static string_id target_of(const struct counter *counter)
{
	return counter->cgroup == NO_ID ? counter->scope : counter->cgroup;
}

/* Of the targets that have most of the first event. */
void section_counter_totals(struct printer *printer, const struct report *report, size_t top)
{
	const counter_list *totals = &report->of_samples->windows.counter_totals;
	AUTO(tally_deinit) struct tally targets = { 0 };
	AUTO(map_deinit) struct map is_shown = { 0 };
	counter_list shown = { 0 };

	vector_for_each(total, totals)
		tally_add(&targets, 0, target_of(total),
			  total->event == totals->items->event ? total->figures.value : UNKNOWN);
	tally_sort(&targets);
	for (size_t i = 0; i < targets.rows.count && i < top; i++)
		map_put(&is_shown, targets.rows.items[i].item, true);
	vector_for_each(total, totals)
		if (map_get(&is_shown, target_of(total)) != NO_ID)
			vector_push(&shown, *total);
	counters_write_table(printer, report, &shown, false);
	print_more_of(printer, targets.rows.count, top, "target");
	vector_deinit(&shown);
}
