#include "output/text/counters.h"

#include "base/text.h"
#include "output/text/table.h"

const char *counter_state_words(enum count_state state)
{
	static const char *const words[COUNT_STATE_END] = { "counted", "not counted",
							    "not supported", "not permitted" };

	return words[state];
}

struct bytes counter_text(const struct report *report, string_id id)
{
	return id == NO_ID ? bytes_of("") : strings_get(&report->strings, id);
}

void counter_append_event(struct buffer *out, const struct report *report,
			  const struct counter *counter)
{
	struct bytes event = counter_text(report, counter->event);

	text_append_printable(out, event);
	if (counter->figures.flags & COUNT_USER_ONLY)
		buffer_append_string(out, text_contains(event, "/") ? "u" : ":u");
}

bool counter_is_time(const struct report *report, const struct counter *counter)
{
	return text_equals(counter_text(report, counter->unit), "ns") && !counter->figures.decimals;
}

static struct text_cell value_cell(const struct report *report, const struct counter *counter)
{
	const struct count_figures *figures = &counter->figures;

	if (figures->state != COUNT_COUNTED)
		return styled_cell(STYLE_FAINT,
				   text_cell(bytes_of(counter_state_words(figures->state))));
	if (counter_is_time(report, counter))
		return duration_cell(figures->value);
	return printf_cell(
		"%s%s%s",
		figures->decimals ? format_decimal(figures->value, (int)figures->decimals).text
				  : format_count(figures->value).text,
		counter->unit == NO_ID ? "" : " ", counter_text(report, counter->unit).data);
}

static struct text_cell metric_cell(const struct counter *counter)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	double value = counter->metric_value;
	size_t power = 0;

	for (; value >= 999.5 && power + 1 < ARRAY_SIZE(prefixes); power++)
		value /= 1000;
	return printf_cell("%.*f%s%s", value < 9.995 ? 2 : value < 99.95, value, prefixes[power],
			   counter->metric->is_percent ? "%" : "");
}

static struct text_cell remarks_cell(const struct count_figures *figures)
{
	AUTO(buffer_deinit) struct buffer remarks = { 0 };

	if (is_known(figures->variance_millionths))
		buffer_printf(&remarks, " ±%.1f%%", (double)figures->variance_millionths / 1e4);
	if (figures->state == COUNT_COUNTED && is_known(figures->running_millionths) &&
	    figures->running_millionths < 995000)
		buffer_printf(&remarks, " ran %s",
			      format_share(figures->running_millionths, 1000000).text);
	if (figures->flags & COUNT_FROM_ACCOUNTS)
		buffer_append_string(&remarks, " accounts");
	return remarks.size
		       ? styled_cell(STYLE_YELLOW, text_cell(text_after(buffer_bytes(&remarks), 1)))
		       : EMPTY_CELL;
}

static void add_counter(struct text_table *table, const struct report *report,
			const struct counter *counter)
{
	AUTO(buffer_deinit) struct buffer event = { 0 };
	struct text_cell metric = { 0 }, meaning = { .cut = CUT_NEVER };

	counter_append_event(&event, report, counter);
	if (counter->metric) {
		metric = metric_cell(counter);
		text_cell_append(&meaning, STYLE_FAINT, bytes_of(counter->metric->words));
	}
	text_table_add_row(table, 1, STYLE_PLAIN, wrapping_cell(text_cell(buffer_bytes(&event))),
			   value_cell(report, counter), metric, meaning,
			   remarks_cell(&counter->figures));
}

static void write_heading(struct printer *printer, const struct report *report,
			  const struct counter *counter, bool shows_times)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct count_figures *figures = &counter->figures;

	buffer_append_string(&line, "Counters");
	if (counter->cgroup != NO_ID)
		buffer_printf(&line, " of %s", counter_text(report, counter->cgroup).data);
	if (counter->scope != NO_ID)
		buffer_printf(&line, " %s %s", counter->cgroup == NO_ID ? "of" : "on",
			      counter_text(report, counter->scope).data);
	if (is_known(figures->duration_ns))
		buffer_printf(&line, " over %s", format_duration(figures->duration_ns).text);
	if (shows_times && is_known(figures->end_ns))
		buffer_printf(&line, ", until %.3f s", (double)figures->end_ns / SECOND);
	if (figures->flags & COUNT_PARTIAL)
		buffer_append_string(&line, " (partial)");
	printer_end_line(printer);
	print_paragraph(printer, STYLE_BOLD, "%s", buffer_string(&line));
}

static int by_block(const struct counter *a, const struct counter *b)
{
	const int64_t left[] = { a->run, a->figures.end_ns, a->cgroup, a->scope };
	const int64_t right[] = { b->run, b->figures.end_ns, b->cgroup, b->scope };

	for (size_t i = 0; i < ARRAY_SIZE(left); i++)
		if (left[i] != right[i])
			return compare64(left[i], right[i]);
	return 0;
}

static int by_block_and_place(const void *left, const void *right)
{
	const struct counter *const *a = left, *const *b = right;

	return by_block(*a, *b) ?: compare64(*a - *b, 0);
}

void counters_write_table(struct printer *printer, const struct report *report,
			  const counter_list *counters, bool shows_times)
{
	size_t count = counters->count;
	AUTO_FREE const struct counter **order = xcalloc(count, sizeof(struct counter *));

	for (size_t i = 0; i < count; i++) {
		order[i] = &counters->items[i];
		shows_times |=
			order[i]->run && order[i]->figures.end_ns != order[0]->figures.end_ns;
	}
	qsort(order, count, sizeof(struct counter *), by_block_and_place);
	for (size_t first = 0, i = 0; first < count; first = i) {
		/* A value takes its room from the name, and the remarks theirs from the metric. */
		TEXT_TABLE(table, { .width = 44 }, { .width = 1 }, { .width = 8 },
			   { .text_margin = 1 }, { .width = 1 });

		for (; i < count && !by_block(order[first], order[i]); i++)
			add_counter(&table, report, order[i]);
		write_heading(printer, report, order[first], shows_times);
		print_table(printer, &table);
	}
}

void counters_write_states(struct printer *printer, const struct report *report)
{
	TEXT_TABLE(table, { .width = 27 }, { .text_margin = 2 });

	vector_for_each(counter, &report->counters) {
		const struct count_figures *figures = &counter->figures;
		bool works = figures->state == COUNT_COUNTED;
		struct text_cell state = { .cut = CUT_NEVER };

		text_cell_append(&state, works ? STYLE_GREEN : STYLE_FAINT,
				 bytes_of(works ? "works" : counter_state_words(figures->state)));
		if (figures->flags & (COUNT_USER_ONLY | COUNT_FROM_ACCOUNTS))
			text_cell_append(&state, STYLE_YELLOW,
					 bytes_of(figures->flags & COUNT_USER_ONLY
							  ? ", without the kernel's part"
							  : ", from accounts"));
		text_table_add_row(&table, 0, STYLE_PLAIN,
				   uncut_cell(text_cell(counter_text(report, counter->event))),
				   state);
	}
	print_table(printer, &table);
}
