/* `perf stat -x SEP`. Each line shows its own separator, since runs may have been appended. */
#include "counters/perf_stat/fields.h"

/* What cannot be in a separator, since fields start or go on with it. */
#define NOT_SEPARATOR LETTERS DIGITS " .'\""
#define MOST_SEPARATORS_TRIED 6

/* perf quotes nothing, but a spreadsheet does. */
static void split(struct bytes line, struct bytes separator, struct fields *fields)
{
	fields->count = fields->next = 0;
	while (fields->count < ARRAY_SIZE(fields->items)) {
		struct bytes rest = text_after(line, text_count_leading(line, " ")), quoted = { 0 };

		if (text_starts_with(rest, "\"")) {
			line = text_after(rest, 1);
			quoted = text_take_until(&line, '"');
		}
		const char *end = memmem(line.data, line.size, separator.data, separator.size);
		struct bytes bare = { line.data, end ? (size_t)(end - line.data) : line.size };

		fields->items[fields->count++] = text_trim(quoted.data ? quoted : bare, BLANKS);
		if (!end)
			break;
		line = text_after(line, bare.size + separator.size);
	}
}

/* Names hold these too, so only perf's own figures can show that one is the separator. */
static bool is_also_in_names(struct bytes separator)
{
	return separator.size == 1 && text_count_leading(separator, ":-/_=");
}

/* The job's own lines may have a row's shape too. */
static enum stat_line judge(const struct stat_row *row, struct bytes separator,
			    bool has_unit_column)
{
	bool has_figures = number_places(row->percent) == 2 || number_places(row->time) == 9 ||
			   is_state(row->value);

	if (is_also_in_names(separator) && !has_figures)
		return STAT_FOREIGN;
	if (is_also_in_names(separator) && row->cgroup.size)
		return STAT_EVENT_OR_CGROUP;
	if (is_known_event(row->event))
		return STAT_ROW;
	if (has_unit_column && (row->running.size || !is_english(row->event)))
		return STAT_ROW;
	if (!has_unit_column && row->unit.size && !row->running.size)
		return has_figures ? STAT_UNIT_OR_CGROUP : STAT_UNKNOWN_NAMES;
	return has_figures ? STAT_ROW : STAT_FOREIGN;
}

/* A group of metrics has no value and no event, but has the times of its first: ",9,100.00,,,," */
static bool holds_group(const struct fields *fields)
{
	for (size_t i = 1; i + 4 < fields->count; i++) {
		const struct bytes *at = &fields->items[i];
		size_t percent_fields = 1 + is_made_of(at[2], DIGITS); /* with a decimal comma */

		if ((!at[-1].size || text_ends_with(at[-1], "%")) && is_made_of(at[0], DIGITS) &&
		    is_number(at[1]) && !at[percent_fields + 1].size &&
		    !at[percent_fields + 2].size)
			return !fields_hold_count(fields);
	}
	return false;
}

static enum stat_line read_with(struct bytes line, struct bytes separator, struct stat_row *row)
{
	struct fields fields;

	*row = (struct stat_row){ 0 };
	split(line, separator, &fields);
	fields.next = !fields.items[0].size; /* a spreadsheet's empty first column */
	bool has_value = fields_take_through_value(&fields, row);
	bool has_unit_column = !fields_peek(&fields, 0).size || is_unit(fields_peek(&fields, 0));

	/* An extra metric, a nameless counter, or a spreadsheet's empty row. */
	if ((has_value || !row->value.size) && has_unit_column && fields.next + 1 < fields.count &&
	    !fields_peek(&fields, 1).size)
		return STAT_METRIC;
	if (has_value && fields_take_through_event(&fields, true, row) &&
	    fields_take_rest(&fields, row))
		return judge(row, separator, has_unit_column);
	if (fields.count > 3 && !is_also_in_names(separator) && fields_hold_count(&fields))
		return STAT_GARBLED;
	return holds_group(&fields) ? STAT_METRIC : STAT_FOREIGN;
}

/* After a field this is the separator: once, or more if empty fields follow. */
static struct bytes punctuation_at(struct bytes text)
{
	size_t size = 0;

	text = text_after(text, text_count_leading(text, " "));
	while (size < text.size && !strchr(NOT_SEPARATOR, text.data[size]) &&
	       !text_starts_with(text_after(text, size), "<not "))
		size++;
	return (struct bytes){ text.data, size };
}

/* The shortest text that `run` is a repetition of. */
static struct bytes period_of(struct bytes run)
{
	size_t size = 1;

	while (size < run.size &&
	       (run.size % size || memcmp(run.data, run.data + size, run.size - size) != 0))
		size++;
	return (struct bytes){ run.data, size };
}

/* The first field is empty, "summary", quoted, a state, or ends in a digit. */
static bool may_follow_field(struct bytes line, size_t at)
{
	return !at || strchr(DIGITS "y\">", line.data[at - 1]);
}

static enum stat_line read_with_any_separator(struct bytes line, struct stat_row *row)
{
	enum stat_line best = STAT_FOREIGN;
	int tried = 0;

	for (size_t at = 0; at < line.size && tried < MOST_SEPARATORS_TRIED; at++) {
		if (!may_follow_field(line, at))
			continue;
		struct bytes run = punctuation_at(text_after(line, at));

		if (!run.size)
			continue;
		struct bytes separators[] = { period_of(run), { run.data, run.size / 2 }, run };

		tried++;
		for (size_t i = 0; i < ARRAY_SIZE(separators); i++) {
			if (i && separators[i].size <= separators[0].size)
				continue;
			enum stat_line kind = read_with(line, separators[i], row);

			if (kind == STAT_ROW)
				return kind;
			best = kind > best ? kind : best;
		}
	}
	return best;
}

/* `perf stat record -x,` prints the separator in a table, which keeps its remarks. */
enum stat_line stat_csv_read(struct bytes line, struct stat_row *row)
{
	enum stat_line kind = read_with_any_separator(line, row);
	const char *remarks =
		memmem(line.data, line.size, " # ", 3) ?: memmem(line.data, line.size, "  (", 3);
	struct stat_row before;

	if (!remarks || (kind == STAT_ROW && row->running.size))
		return kind;
	struct bytes fields = { line.data, (size_t)(remarks - line.data) };

	if (read_with_any_separator(fields, &before) != STAT_ROW)
		return kind;
	*row = before;
	stat_remarks_read(text_after(line, fields.size), row);
	row->is_closed = true;
	return STAT_ROW;
}
