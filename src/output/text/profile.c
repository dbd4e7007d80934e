/* The functions that samples found: overall, and by command, task and span. */
#include "base/text.h"
#include "base/units.h"
#include "output/text/sections.h"

#define SHARE_WIDTH 7
#define NAME_END (STANDARD_WIDTH - 2 * SHARE_WIDTH)
#define PLACE_WIDTH 24
#define ROWS_PER_GROUP 3
/* With fewer, a summary's shares would be noise. */
#define FEWEST_SAMPLES 20
#define NOTABLE_CPU (250 * MILLISECOND)

static void write_heading(struct printer *printer, const char *heading)
{
	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, NAME_END, bytes_of(heading));
	print_right(printer, STYLE_FAINT, SHARE_WIDTH, "self");
	print_right(printer, STYLE_FAINT, SHARE_WIDTH, "total");
	printer_end_line(printer);
}

/* The file that a function is in, unless its name says so already. */
static struct bytes place_of(const struct report *report, const struct function *function)
{
	const struct strings *strings = &report->strings;
	string_id path = function->module == NO_ID
				 ? function->file
				 : report->profile->modules.items[function->module].path;
	struct bytes place = text_basename(strings_get(strings, path));
	struct bytes name = strings_get(strings, function->name);

	if (is_known(function->address) || text_same(place, name))
		return (struct bytes){ 0 };
	/* Every package has one, so it goes by its folder. */
	if (place.size && text_equals(place, frame_kinds[function->kind].package_file)) {
		struct bytes whole = strings_get(strings, path);
		const char *folder =
			text_basename((struct bytes){ whole.data, whole.size - place.size }).data;

		place = text_after(whole, (size_t)(folder - whole.data));
	}
	return place;
}

static void write_row(struct printer *printer, const struct report *report, int indent,
		      const struct hotspot *row, int64_t whole)
{
	const struct function *function = &report->profile->functions.items[row->function];
	struct bytes place = place_of(report, function);
	struct bytes name = strings_get(&report->strings, function->name);
	int spare_width = NAME_END - indent - printed_width(name) - 2;
	int place_width = (int)min64(printed_width(place), max64(spare_width, PLACE_WIDTH));

	printer_move_to(printer, indent);
	print_title(printer, NAME_END - indent - (place_width ? place_width + 2 : 0), name,
		    STYLE_PLAIN, "");
	printer_move_to(printer, printer->column + 2);
	if (place_width)
		print_left(printer, STYLE_FAINT, place_width, place);
	printer_move_to(printer, NAME_END);
	print_right(printer, STYLE_PLAIN, SHARE_WIDTH, format_share(row->self.period, whole).text);
	print_right(printer, STYLE_PLAIN, SHARE_WIDTH, format_share(row->total.period, whole).text);
	printer_end_line(printer);
}

static bool is_thread(const struct report *report, const struct hotspot *row)
{
	return report->profile->functions.items[row->function].kind == FRAME_THREAD;
}

static void write_by_self(struct printer *printer, const struct report *report,
			  const struct hot_group *group, size_t top)
{
	const struct hotspot *rows = report->hotspots->by[HOT_BY_SAMPLED].rows.items + group->first;

	for (size_t i = 0; i < group->count && top && rows[i].self.samples; i++) {
		if (!is_thread(report, &rows[i])) {
			write_row(printer, report, INDENT, &rows[i], group->weight.period);
			top--;
		}
	}
}

/* Of a chain of callers that all have the same samples, only the innermost is shown. */
static void write_by_total(struct printer *printer, const struct report *report,
			   const struct hot_group *group, size_t top)
{
	AUTO_FREE struct hotspot *rows = xcalloc(group->count, sizeof(*rows));
	struct weight above = { 0 };
	bool has_callers = false;

	memcpy(rows, report->hotspots->by[HOT_BY_SAMPLED].rows.items + group->first,
	       group->count * sizeof(*rows));
	for (size_t i = 0; i < group->count; i++)
		has_callers |= !is_thread(report, &rows[i]) &&
			       rows[i].total.samples > rows[i].self.samples;
	if (!has_callers)
		return;
	qsort(rows, group->count, sizeof(*rows), hotspot_by_falling_total);
	write_heading(printer, "Functions with what they call");
	for (size_t i = group->count; i--;) {
		if (is_thread(report, &rows[i]) ||
		    (!rows[i].self.samples && !memcmp(&above, &rows[i].total, sizeof(above))))
			rows[i].function = NO_ID;
		else
			above = rows[i].total;
	}
	for (size_t i = 0; i < group->count && top; i++) {
		if (rows[i].function != NO_ID) {
			write_row(printer, report, INDENT, &rows[i], group->weight.period);
			top--;
		}
	}
}

static string_id name_of_group(const struct report *report, enum hot_grouping grouping, uint32_t id)
{
	if (grouping == HOT_BY_COMMAND)
		return report->ranking->commands.items[id].name;
	if (grouping == HOT_BY_CGROUP)
		return id;
	if (grouping == HOT_BY_TASK)
		return report->groups->by[BY_TASK].items[id].name;
	const struct span *span = spans_at(report->spans, id);

	return span->kind == SPAN_USER ? span->texts[TEXT_NAME] : NO_ID;
}

static void write_groups(struct printer *printer, const struct report *report,
			 enum hot_grouping grouping, const char *heading, size_t top)
{
	const struct profile *profile = report->profile;
	const struct hot_table *table = &report->hotspots->by[grouping];
	int64_t whole = profile->sampled.items[profile_main_sampled(profile)].period;
	size_t written = 0;

	vector_for_each(group, &table->groups) {
		string_id name = name_of_group(report, grouping, group->id);

		if (name == NO_ID || written == top || group->weight.period < whole / 100)
			continue;
		if (!written++)
			write_heading(printer, heading);
		printer_move_to(printer, INDENT);
		print_left(printer, STYLE_BLUE, NAME_END - INDENT,
			   strings_get(&report->strings, name));
		print_right(printer, STYLE_BLUE, 2 * SHARE_WIDTH,
			    format_share(group->weight.period, whole).text);
		printer_end_line(printer);
		for (size_t i = 0; i < group->count && i < ROWS_PER_GROUP; i++)
			if (table->rows.items[group->first + i].self.samples)
				write_row(printer, report, 2 * INDENT,
					  &table->rows.items[group->first + i], whole);
	}
}

static void append_coverage(struct buffer *text, const struct report *report, bool is_user_only)
{
	const struct hotspots *hotspots = report->hotspots;
	int64_t cpu_ns = report_totals(report).cpu_ns;

	if (!is_known(hotspots->unsampled_cpu_ns))
		return;
	buffer_printf(text, " They cover %s of the CPU time",
		      format_share(hotspots->sampled_cpu_ns, cpu_ns).text);
	if (hotspots->unsampled_cpu_ns < cpu_ns / 20) {
		buffer_append_string(text, ".");
		return;
	}
	buffer_printf(text, ", and miss %s", format_duration(hotspots->unsampled_cpu_ns).text);
	if (hotspots->missed_cpu_ns >= hotspots->unsampled_cpu_ns / 20 &&
	    hotspots->missed_cpu_ns <= hotspots->unsampled_cpu_ns)
		buffer_printf(text, ": %s of it in %s %s with no sample",
			      format_duration(hotspots->missed_cpu_ns).text,
			      format_count(hotspots->missed_count).text,
			      plural(hotspots->missed_count, "process", "processes"));
	buffer_append_string(text, is_user_only ? ". Time in the kernel is not sampled." : ".");
}

static void write_basis(struct printer *printer, const struct report *report)
{
	const struct profile *profile = report->profile;
	AUTO(buffer_deinit) struct buffer text = { 0 };

	vector_for_each(sampled, &profile->events)
		buffer_printf(&text, "%s%s of %s", text.size ? ", " : "",
			      format_count(sampled->samples).text,
			      strings_get(&report->strings, sampled->name).data);
	buffer_append_string(&text, ".");
	if (profile->sample_count)
		buffer_printf(&text, " %s of stacks reach the root.",
			      format_share(profile->complete_count, profile->sample_count).text);
	append_coverage(&text, report,
			profile->sampled.items[profile_main_sampled(profile)].is_user_only);
	printer_start_section(printer, "Samples");
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&text));
}

static void write_functions(struct printer *printer, const struct report *report,
			    const struct hot_group *group, struct summary_options options)
{
	const struct profile *profile = report->profile;
	struct bytes name = strings_get(&report->strings, profile->sampled.items[group->id].name);
	AUTO_FREE char *heading = xasprintf("Functions by %.*s", BYTES(name));

	write_heading(printer, profile->sampled.count > 1 ? heading : "Functions");
	write_by_self(printer, report, group, (size_t)options.top);
	if (options.is_in_full && group->id == profile_main_sampled(profile))
		write_by_total(printer, report, group, (size_t)options.top);
}

void section_profile(struct printer *printer, const struct report *report,
		     struct summary_options options)
{
	size_t top = (size_t)(options.top + ROWS_PER_GROUP - 1) / ROWS_PER_GROUP;

	if (!report->profile->sampled.count)
		return;
	if (!options.is_in_full && report->kind != REPORT_SAMPLES &&
	    report->profile->sample_count < FEWEST_SAMPLES) {
		if (report->hotspots->unsampled_cpu_ns >= NOTABLE_CPU)
			write_basis(printer, report);
		return;
	}
	vector_for_each(group, &report->hotspots->by[HOT_BY_SAMPLED].groups)
		write_functions(printer, report, group, options);
	if (options.is_in_full) {
		if (report->hotspots->by[HOT_BY_COMMAND].groups.count > 1)
			write_groups(printer, report, HOT_BY_COMMAND, "Functions by command", top);
		if (report->hotspots->by[HOT_BY_CGROUP].groups.count > 1)
			write_groups(printer, report, HOT_BY_CGROUP, "Functions by cgroup", top);
		write_groups(printer, report, HOT_BY_TASK, "Functions by task", top);
		write_groups(printer, report, HOT_BY_SPAN, "Functions by span", top);
	}
	write_basis(printer, report);
}
