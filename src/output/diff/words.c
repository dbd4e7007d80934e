#include "output/diff/words.h"

#include <stdio.h>

#include "base/text.h"
#include "output/text/printer.h"

#define NAMES_LISTED 4

struct figure words_amount(int64_t amount, enum unit unit)
{
	struct figure figure;

	if (unit != UNIT_MILLIONTHS || !is_known(amount))
		return unit == UNIT_TIME ? format_duration(amount) : format_count(amount);
	snprintf(figure.text, sizeof(figure.text), "%.1f%%", ratio(amount, 10000));
	return figure;
}

struct figure words_change(const struct change *change, enum unit unit)
{
	int64_t size = change_size(change);
	struct figure figure = { "?" };

	if (change_is_known(change))
		snprintf(figure.text, sizeof(figure.text), "%s%s%.28s", change->is_noise ? "~" : "",
			 size ? size > 0 ? "+" : "-" : "", words_amount(llabs(size), unit).text);
	return figure;
}

struct figure words_percent(const struct change *change)
{
	int64_t size = change_size(change), old = change->sides[SIDE_OLD].median;
	double percent = 100 * ratio(llabs(size), old);
	struct figure figure = { "" };

	if (size && old && percent >= 99999.5)
		snprintf(figure.text, sizeof(figure.text), ">1000×");
	else if (size && old)
		snprintf(figure.text, sizeof(figure.text), "%c%.*f%%", size > 0 ? '+' : '-',
			 percent < 0.05 ? 3 : percent < 99.95, percent);
	return figure;
}

const char *words_total(enum total total)
{
	return (const char *const[TOTAL_COUNT]){
		"Wall", "CPU", "Processes", "Path running", "Path queued", "Path blocked"
	}[total];
}

enum unit words_total_unit(enum total total)
{
	return total == TOTAL_PROCESSES ? UNIT_COUNT : UNIT_TIME;
}

static bool has_spread(const struct diff *diff)
{
	return diff->set->runs.count > SIDE_COUNT;
}

static void append_answer(struct buffer *out, const struct diff *diff)
{
	enum total metric = diff->options.metric;
	const struct change *change = &diff->totals[metric];
	struct figure old = words_amount(change->sides[SIDE_OLD].median, words_total_unit(metric));
	struct figure new = words_amount(change->sides[SIDE_NEW].median, words_total_unit(metric));
	struct figure percent = words_percent(change);

	buffer_printf(out, "%s%s ", has_spread(diff) ? "median " : "", metric_words(metric));
	if (!change_is_known(change))
		buffer_append_string(out, "cannot be compared, since it is unknown");
	else if (!change_size(change))
		buffer_printf(out, "is unchanged at %s", new.text);
	else if (change->is_noise)
		buffer_printf(out, "went from %s to %s, which is noise", old.text, new.text);
	else
		buffer_printf(out, "%s%s%s, from %s to %s",
			      change_size(change) > 0 ? "rose" : "fell", *percent.text ? " " : "",
			      percent.text + (*percent.text == '+' || *percent.text == '-'),
			      old.text, new.text);
}

void words_append_headline(struct buffer *out, const struct diff *diff)
{
	append_answer(out, diff);
	if (diff->verdict == VERDICT_REFUSED)
		buffer_append_string(out, ": not judged");
	else if (diff->verdict != VERDICT_NONE)
		buffer_printf(out, ": %s the limit of %.10g%%",
			      diff->verdict == VERDICT_FAILED ? "fails" : "passes",
			      ratio(diff->options.limit_millionths, 10000));
}

static void append_members(struct buffer *out, const struct diff_row *row)
{
	const struct spread *times = row->changes[MEASURE_TIMES].sides;
	bool is_span = row->entry.key.kind == ENTRY_SPAN;
	int64_t count =
		is_span ? row->member_count : max64(times[SIDE_OLD].median, times[SIDE_NEW].median);

	buffer_printf(out, " (%s %s%s)", format_count(count).text, row->is_rest ? "other " : "",
		      is_span ? "hosts" : plural(count, "run", "runs"));
}

void words_append_title(struct buffer *out, const struct diff *diff, const struct diff_row *row)
{
	buffer_append_string(out, diff_string(diff, row->entry.key.name).data);
	if (row->member_count > 1)
		append_members(out, row);
	else if (row->entry.key.qualifier != NO_ID)
		buffer_printf(out, " (%s)", diff_string(diff, row->entry.key.qualifier).data);
	if (row->cause != NO_ID)
		buffer_printf(out, " > %s", diff_string(diff, row->cause).data);
}

const char *words_presence(const struct diff_row *row)
{
	return (const char *const[]){ "", "added", "removed" }[row->presence];
}

static bool has_notable_row(const row_list *rows)
{
	vector_for_each(row, rows)
		if (row->is_notable)
			return true;
	return false;
}

size_t words_tables(const struct diff *diff, struct diff_table result[DIFF_TABLES])
{
	static const char *const changes[DIFF_COLUMNS] = { "wall", "CPU", "procs", "on path" };
	static const char *const amounts[DIFF_COLUMNS] = { "old", "new", "change", "" };
	static const char *const headings[MEASURE_COUNT] = {
		[MEASURE_CPU] = "Functions, by own CPU",
		[MEASURE_EVENTS] = "Functions, by own events",
		[MEASURE_MILLIONTHS] = "Functions, by own share",
	};
	static const row_list none = { 0 };
	const struct diff_table tables[DIFF_TABLES] = {
		{ "What changed", &diff->changes, changes },
		{ "Tests", &diff->tests, amounts },
		/* With no spans, it would be the first table again. */
		{ "Commands", diff->spans.count ? &diff->programs : &none, changes },
		{ headings[diff->function_measure], &diff->functions, amounts },
		{ "Counters", &diff->counters, amounts },
	};
	size_t count = 0;

	for (size_t i = 0; i < DIFF_TABLES; i++)
		if (has_notable_row(tables[i].rows))
			result[count++] = tables[i];
	return count;
}

static void amount_cells(const struct change *change, enum unit unit,
			 struct figure cells[DIFF_COLUMNS])
{
	cells[0] = words_amount(change->sides[SIDE_OLD].median, unit);
	cells[1] = words_amount(change->sides[SIDE_NEW].median, unit);
	cells[2] = words_change(change, unit);
	cells[3] = words_percent(change);
}

static bool is_among(const struct diff_row *row, const row_list *rows)
{
	return (uintptr_t)row - (uintptr_t)rows->items < rows->count * sizeof(*row);
}

void words_cells(const struct diff *diff, const struct diff_row *row,
		 struct figure cells[DIFF_COLUMNS])
{
	enum measure sampled = diff->function_measure;

	if (is_among(row, &diff->tests))
		amount_cells(&row->changes[MEASURE_WALL], UNIT_TIME, cells);
	else if (row->entry.key.kind == ENTRY_FUNCTION)
		amount_cells(&row->changes[sampled],
			     sampled == MEASURE_CPU	 ? UNIT_TIME
			     : sampled == MEASURE_EVENTS ? UNIT_COUNT
							 : UNIT_MILLIONTHS,
			     cells);
	else if (row->entry.key.kind == ENTRY_COUNTER)
		amount_cells(&row->changes[MEASURE_EVENTS],
			     text_equals(diff_string(diff, row->entry.family), "ns") ? UNIT_TIME
										     : UNIT_COUNT,
			     cells);
	else
		for (enum measure i = 0; i < DIFF_COLUMNS; i++)
			cells[i] = words_change(&row->changes[i],
						i == MEASURE_PROCESSES ? UNIT_COUNT : UNIT_TIME);
}

static void append_listed(struct buffer *out, const struct diff *diff, const row_list *rows,
			  enum presence presence, int width, title_quoter *quote)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };
	AUTO(buffer_deinit) struct buffer title = { 0 };
	AUTO(buffer_deinit) struct buffer start = { 0 };
	int64_t count = 0;

	vector_for_each(row, rows) {
		bool is_listed_apart =
			rows == &diff->spans && row->entry.key.span_kind == SPAN_TEST;

		if (row->presence != presence || is_listed_apart || ++count > NAMES_LISTED)
			continue;
		title.size = start.size = 0;
		words_append_title(&title, diff, row);
		buffer_append_string(&names, count > 1 ? ", " : "");
		append_start(&start, buffer_bytes(&title), width);
		quote(&names, bytes_of(buffer_string(&start)));
	}
	if (!count)
		return;
	buffer_printf(out, "%s%s %s%s: %s%s", out->size ? "; " : "", format_count(count).text,
		      rows == &diff->tests   ? "test"
		      : rows == &diff->spans ? "span"
					     : "command",
		      plural(count, "", "s"), buffer_string(&names),
		      count > NAMES_LISTED ? ", …" : "");
}

void words_append_presence(struct buffer *out, const struct diff *diff, enum presence presence,
			   int width, title_quoter *quote)
{
	append_listed(out, diff, &diff->tests, presence, width, quote);
	append_listed(out, diff, &diff->spans, presence, width, quote);
	append_listed(out, diff, &diff->commands, presence, width, quote);
}

const char *words_no_table(const struct diff *diff)
{
	if (!diff->changes.count)
		return diff->functions.count ? "No function changed by more than sampling noise."
					     : "The two sides have no kind of detail in common.";
	if (diff->options.metric == TOTAL_PROCESSES)
		return "No span or command changed its number of processes.";
	return has_spread(diff)
		       ? "No span or command changed by more than noise and 1% of the wall time."
		       : "No span or command changed by more than 1% of the wall time.";
}
