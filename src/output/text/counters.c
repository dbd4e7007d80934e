#include "output/text/counters.h"

#include "base/text.h"
#include "base/units.h"
#include "output/text/counter_words.h"

#define EVENT_END 27
#define VALUE_END 45
#define METRIC_END 53

static void append_value(struct buffer *out, const struct report *report,
			 const struct counter *counter)
{
	const struct count_figures *figures = &counter->figures;

	if (figures->state != COUNT_COUNTED)
		buffer_append_string(out, counter_state_words(figures->state));
	else if (counter_is_time(report, counter))
		buffer_append_string(out, format_duration(figures->value).text);
	else
		buffer_printf(out, "%s%s%s",
			      figures->decimals
				      ? format_decimal(figures->value, (int)figures->decimals).text
				      : format_count(figures->value).text,
			      counter->unit == NO_ID ? "" : " ",
			      counter_text(report, counter->unit).data);
}

static void write_metric(struct printer *printer, const struct counter *counter)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	double value = counter->metric_value;
	size_t power = 0;

	for (; value >= 999.5 && power + 1 < ARRAY_SIZE(prefixes); power++)
		value /= 1000;
	AUTO_FREE char *number = xasprintf("%.*f%s%s", value < 9.995 ? 2 : value < 99.95, value,
					   prefixes[power], counter->metric->is_percent ? "%" : "");

	print_right(printer, STYLE_PLAIN, METRIC_END - printer->column, number);
	printer_move_to(printer, printer->column + 1);
	print_text(printer, STYLE_FAINT, counter->metric->words);
}

static void write_remarks(struct printer *printer, const struct count_figures *figures)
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
	print_right(printer, STYLE_YELLOW, STANDARD_WIDTH - printer->column,
		    buffer_string(&remarks));
}

static void write_row(struct printer *printer, const struct report *report,
		      const struct counter *counter)
{
	AUTO(buffer_deinit) struct buffer event = { 0 };
	AUTO(buffer_deinit) struct buffer value = { 0 };

	counter_append_event(&event, report, counter);
	append_value(&value, report, counter);
	printer_move_to(printer, INDENT);
	print_left(printer, STYLE_PLAIN,
		   (int)min64(text_width(buffer_bytes(&event)), STANDARD_WIDTH - INDENT),
		   buffer_bytes(&event));
	/* A long name has a line to itself. */
	if (printer->column >= VALUE_END - printed_width(buffer_bytes(&value)))
		printer_end_line(printer);
	print_right(printer, counter->figures.state == COUNT_COUNTED ? STYLE_PLAIN : STYLE_FAINT,
		    VALUE_END - printer->column, buffer_string(&value));
	if (counter->metric)
		write_metric(printer, counter);
	write_remarks(printer, &counter->figures);
	printer_end_line(printer);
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

void counters_write_table(struct printer *printer, const struct report *report, bool shows_times)
{
	counters_write_list(printer, report, &report->counters, shows_times);
}

void counters_write_list(struct printer *printer, const struct report *report,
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
	for (size_t i = 0; i < count; i++) {
		if (!i || by_block(order[i - 1], order[i]))
			write_heading(printer, report, order[i], shows_times);
		write_row(printer, report, order[i]);
	}
}

void counters_write_states(struct printer *printer, const struct report *report)
{
	vector_for_each(counter, &report->counters) {
		const struct count_figures *figures = &counter->figures;
		bool works = figures->state == COUNT_COUNTED;

		print_text(printer, STYLE_PLAIN, counter_text(report, counter->event).data);
		printer_move_to(printer, (int)max64(printer->column + 2, EVENT_END + INDENT));
		print_text(printer, works ? STYLE_GREEN : STYLE_FAINT,
			   works ? "works" : counter_state_words(figures->state));
		if (figures->flags & (COUNT_USER_ONLY | COUNT_FROM_ACCOUNTS))
			print_text(printer, STYLE_YELLOW,
				   figures->flags & COUNT_USER_ONLY ? ", without the kernel's part"
								    : ", from accounts");
		printer_end_line(printer);
	}
}
