/* The text that `perf stat` writes by default, and its CSV when the separator is a space. */
#include "counters/perf_stat/fields.h"

/* Those of kernel threads are the longest. */
#define THREAD_NAME_LIMIT 64

static struct bytes take_word(struct bytes *line)
{
	size_t size = 0;

	*line = text_trim(*line, BLANKS);
	if (text_starts_with(*line, "<not "))
		size = strlen("<not ");
	while (size < line->size && !strchr(BLANKS, line->data[size]))
		size++;
	struct bytes word = { line->data, size };

	*line = text_after(*line, size);
	return word;
}

static bool starts_remarks(struct bytes word)
{
	return text_count_leading(word, "#(") ||
	       (text_count_leading(word, "[") && text_contains(word, "%"));
}

/* Gives the remarks that follow the fields. */
static struct bytes split(struct bytes line, struct fields *fields)
{
	fields->count = fields->next = 0;
	while (fields->count < ARRAY_SIZE(fields->items)) {
		struct bytes rest = line, word = take_word(&rest);

		if (text_equals(word, "(msec)")) { /* old versions put it after the event */
			line = rest;
			continue;
		}
		if (!word.size || starts_remarks(word))
			break;
		/* --no-merge adds " [pmu]" */
		if (fields->count && text_count_leading(word, "[") &&
		    !is_number(fields->items[fields->count - 1])) {
			struct bytes *event = &fields->items[fields->count - 1];

			event->size = (size_t)(rest.data - event->data);
		} else {
			fields->items[fields->count++] = word;
		}
		line = rest;
	}
	return text_trim(line, BLANKS);
}

/* # 0.071 CPUs utilized  ( +- 3.13% )  (83.33%), where old versions have [83.33%] */
void stat_remarks_read(struct bytes remarks, struct stat_row *row)
{
	struct bytes previous = { 0 };

	for (struct bytes word; (word = take_word(&remarks)).size; previous = word) {
		struct bytes rest = text_after(word, text_count_leading(word, "([+-"));
		bool is_percentage = text_contains(rest, "%");
		struct bytes number = text_take_until(&rest, '%');

		if (!is_number(number))
			continue;
		if (text_equals(previous, "#"))
			row->metric = number;
		else if (is_percentage &&
			 (text_ends_with(previous, "+-") || text_contains(word, "+-")))
			row->variance = number;
		else if (is_percentage && text_count_leading(rest, ")]"))
			row->percent = number;
	}
}

/* After its "#" comes a number, which unlike a count may be negative, or be "nan". */
static bool starts_with_metric(struct bytes remarks)
{
	if (!text_equals(take_word(&remarks), "#"))
		return false;
	struct bytes value = take_word(&remarks);

	value = text_after(value, text_count_leading(value, "-"));
	return is_number(value) || text_is_one_of(value, "nan inf");
}

/* For a line with no count. `row` has what precedes a count, and as its value the next field. */
static enum stat_line judge_remarks(const struct fields *fields, struct bytes remarks,
				    struct stat_row *row)
{
	row->starts_group = row->value.size || text_count_leading(remarks, "(");
	if (text_count_leading(remarks, "(") && text_ends_with(remarks, "#")) /* a bar of --table */
		return STAT_METRIC;
	if (text_count_leading(remarks, "(")) { /* the group's PMU, as in "TopdownL1 (cpu_core)" */
		take_word(&remarks);
		return starts_with_metric(remarks) ? STAT_METRIC : STAT_FOREIGN;
	}
	if (starts_with_metric(remarks))
		return fields_hold_count(fields) ? STAT_GARBLED : STAT_METRIC;
	return !fields->count && text_starts_with(remarks, "#") ? STAT_METRIC : STAT_FOREIGN;
}

/* Whether it is perf's, and not the job's "3 files copied" or "2 branches deleted". */
static bool is_perfs(const struct stat_row *row, bool in_table, bool has_blank_unit)
{
	bool has_unit_column = has_blank_unit || is_unit(row->unit);
	bool has_figures = number_places(row->percent) == 2 || number_places(row->metric);
	bool is_alone = !row->unit.size && !row->cgroup.size;

	if (is_state(row->value) || number_places(row->time) == 9)
		return true;
	if (is_known_event(row->event))
		return in_table || has_unit_column || has_figures ||
		       (is_alone && text_contains(row->event, "-"));
	if (in_table)
		return has_unit_column || has_figures || !is_english(row->event);
	return has_unit_column && has_figures;
}

/* `row` has the parts that come before `line`, if any. */
static enum stat_line read_words(struct bytes line, bool in_table, struct stat_row *row)
{
	struct fields fields;
	struct bytes remarks = split(line, &fields);

	bool has_value = fields_take_through_value(&fields, row);
	const char *after_value = row->value.data + row->value.size;
	bool has_blank_unit =
		fields_peek(&fields, 0).size && fields_peek(&fields, 0).data > after_value + 1;
	bool has_row = has_value && fields_take_through_event(&fields, !has_blank_unit, row) &&
		       fields_take_rest(&fields, row);

	stat_remarks_read(remarks, row);
	row->is_closed |= remarks.size > 0;
	if (!has_row)
		return judge_remarks(&fields, remarks, row);
	if (!is_perfs(row, in_table, has_blank_unit))
		return STAT_FOREIGN;
	/* Only the spacing tells two unknown names apart, and a paste may have squeezed it. */
	if (row->unit.size && !is_unit(row->unit) && !is_known_event(row->event) &&
	    !row->cgroup.size && !row->running.size && !text_contains(line, "  "))
		return STAT_UNIT_OR_CGROUP;
	return STAT_ROW;
}

/* A thread's name may hold anything, so it is known by its end: a -TID that a value follows. */
static bool read_as_threads(struct bytes line, bool in_table, struct stat_row *row)
{
	struct bytes rest = line, time = take_word(&rest);

	if (!is_number(time) || number_places(time) != 9) {
		time.size = 0;
		rest = line;
	}
	const char *start = text_trim(rest, BLANKS).data;

	for (struct bytes word;
	     (word = take_word(&rest)).size && word.data - start < THREAD_NAME_LIMIT;) {
		struct bytes after = rest;

		if (!text_contains(word, "-") || !is_cpu_or_thread(word) ||
		    !is_value(take_word(&after)))
			continue;
		*row = (struct stat_row){ time, { start, (size_t)(rest.data - start) } };
		if (read_words(rest, in_table, row) == STAT_ROW)
			return true;
	}
	return false;
}

enum stat_line stat_plain_read(struct bytes line, bool in_table, struct stat_row *row)
{
	struct stat_row of_thread;

	*row = (struct stat_row){ 0 };
	enum stat_line kind = read_words(line, in_table, row);
	bool is_sure = kind == STAT_ROW && (is_known_event(row->event) || row->running.size);

	if (is_sure || !read_as_threads(line, in_table, &of_thread))
		return kind;
	*row = of_thread;
	return STAT_ROW;
}
