/* The functions that samples found: overall, and by command, task and span. */
#include "analysis/profile/own_code.h"
#include "base/text.h"
#include "output/text/sections.h"

#define FUNCTION_TABLE(name, title) TEXT_TABLE(name, { title }, { "self", 7 }, { "total", 7 })
/* However long the function's name, its file has this much, with the spaces before it. */
#define LEAST_FILE_WIDTH 26
#define ROWS_PER_GROUP 3
/* With fewer, a summary's shares would be noise. */
#define FEWEST_SAMPLES 20

/* The file that a function is in, unless its name says so already. */
static struct bytes file_of(const struct report *report, const struct function *function)
{
	struct bytes file = function_file(report->profile, &report->strings, function);
	struct bytes name = strings_get(&report->strings, function->name);

	return is_known(function->address) || text_same(file, name) ? (struct bytes){ 0 } : file;
}

static void add_function(struct text_table *table, const struct report *report, int depth,
			 const struct hotspot *row, int64_t whole)
{
	const struct function *function = &report->profile->functions.items[row->function];
	struct bytes file = file_of(report, function);
	AUTO(buffer_deinit) struct buffer suffix = { 0 };

	buffer_append_string(&suffix, file.size ? "  " : "");
	text_append_printable(&suffix, file);
	struct text_cell name = title_cell(strings_get(&report->strings, function->name),
					   STYLE_FAINT, buffer_string(&suffix));

	name.least_suffix = LEAST_FILE_WIDTH;
	text_table_add_row(table, depth, STYLE_PLAIN, name, share_cell(row->self.period, whole),
			   share_cell(row->total.period, whole));
}

static bool is_thread(const struct report *report, const struct hotspot *row)
{
	return report->profile->functions.items[row->function].kind == FRAME_THREAD;
}

static void write_by_self(struct printer *printer, const struct report *report, const char *title,
			  const struct hot_group *group, size_t top)
{
	const struct hotspot *rows = report->hotspots->by[HOT_BY_SAMPLED].rows.items + group->first;
	FUNCTION_TABLE(table, title);

	for (size_t i = 0; i < group->count && top && rows[i].self.samples; i++) {
		if (!is_thread(report, &rows[i])) {
			add_function(&table, report, 1, &rows[i], group->weight.period);
			top--;
		}
	}
	print_table(printer, &table);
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
	FUNCTION_TABLE(table, "Functions with what they call");

	for (size_t i = group->count; i--;) {
		if (is_thread(report, &rows[i]) ||
		    (!rows[i].self.samples && !memcmp(&above, &rows[i].total, sizeof(above))))
			rows[i].function = NO_ID;
		else
			above = rows[i].total;
	}
	for (size_t i = 0; i < group->count && top; i++) {
		if (rows[i].function != NO_ID) {
			add_function(&table, report, 1, &rows[i], group->weight.period);
			top--;
		}
	}
	print_table(printer, &table);
}

static string_id name_of_group(const struct report *report, enum hot_grouping grouping, uint32_t id)
{
	if (grouping == HOT_BY_COMMAND)
		return report->ranking->commands.items[id].name;
	if (grouping == HOT_BY_CGROUP)
		return id;
	if (grouping == HOT_BY_TASK)
		return report->groups->by[BY_TASK].items[id].label;
	const struct span *span = spans_at(report->spans, id);

	return span->kind == SPAN_USER || span->kind == SPAN_TEST ? span->texts[TEXT_NAME] : NO_ID;
}

static void write_groups(struct printer *printer, const struct report *report,
			 enum hot_grouping grouping, const char *heading, size_t top)
{
	const struct profile *profile = report->profile;
	const struct sample_context context = { report->tree, report->spans };
	int64_t whole = profile->sampled.items[profile_main_sampled(profile)].period;
	AUTO(hot_table_deinit) struct hot_table by_span = { 0 };
	const struct hot_table *hot =
		grouping == HOT_BY_SPAN ? &by_span : &report->hotspots->by[grouping];
	size_t written = 0;
	FUNCTION_TABLE(table, heading);

	if (grouping == HOT_BY_SPAN)
		by_span = hotspots_by_span(profile, context, whole / 100);
	vector_for_each(group, &hot->groups) {
		string_id name = name_of_group(report, grouping, group->id);

		if (name == NO_ID || written == top || group->weight.period < whole / 100)
			continue;
		written++;
		text_table_add_row(&table, 1, STYLE_BLUE,
				   text_cell(strings_get(&report->strings, name)), EMPTY_CELL,
				   share_cell(group->weight.period, whole));
		for (size_t i = 0; i < group->count && i < ROWS_PER_GROUP; i++)
			if (hot->rows.items[group->first + i].self.samples)
				add_function(&table, report, 2, &hot->rows.items[group->first + i],
					     whole);
	}
	if (written)
		print_table(printer, &table);
}

static void append_coverage(struct buffer *text, const struct report *report, bool is_user_only)
{
	const struct hotspots *hotspots = report->hotspots;
	int64_t cpu_ns = totals_whole_cpu_ns(report_totals(report));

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

	write_by_self(printer, report, profile->sampled.count > 1 ? heading : "Functions", group,
		      (size_t)options.top);
	if (options.is_in_full && group->id == profile_main_sampled(profile))
		write_by_total(printer, report, group, (size_t)options.top);
}

void section_hottest(struct printer *printer, const struct report *report, size_t top)
{
	if (report->profile->sample_count < FEWEST_SAMPLES ||
	    report->hotspots->unsampled_cpu_ns > report->hotspots->sampled_cpu_ns)
		return;
	vector_for_each(group, &report->hotspots->by[HOT_BY_SAMPLED].groups)
		if (group->id == profile_main_sampled(report->profile))
			write_functions(printer, report, group,
					(struct summary_options){ (int)top });
}

void section_profile(struct printer *printer, const struct report *report,
		     struct summary_options options)
{
	size_t top = (size_t)(options.top + ROWS_PER_GROUP - 1) / ROWS_PER_GROUP;

	if (!report->profile->sampled.count)
		return;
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
