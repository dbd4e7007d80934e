/* Counted events in the column order of `perf stat -x`. */
#include "base/text.h"
#include "output/text/counters.h"

static void append_separated(struct buffer *line, const struct report *report,
			     const struct counter *counter, struct separated_layout layout)
{
	const struct count_figures *figures = &counter->figures;
	const char *separator = layout.separator;
	bool is_clock = counter_is_time(report, counter);

	if (layout.has_time)
		buffer_printf(line, "%6lld.%09lld%s", (long long)(figures->end_ns / SECOND),
			      (long long)(figures->end_ns % SECOND), separator);
	if (layout.has_scope)
		buffer_printf(line, "%s%s", counter_text(report, counter->scope).data, separator);
	if (figures->state != COUNT_COUNTED)
		buffer_printf(line, "<%s>", counter_state_words(figures->state));
	else if (is_clock)
		buffer_printf(line, "%.2f", (double)figures->value / MILLISECOND);
	else
		buffer_append_string(line, format_decimal(figures->value, 0).text);
	buffer_printf(line, "%s%s%s", separator, is_clock ? "msec" : "", separator);
	counter_append_event(line, report, counter);
	if (counter->cgroup != NO_ID) {
		buffer_append_string(line, separator);
		text_append_printable(line, counter_text(report, counter->cgroup));
	}
	/* Where nothing ran, perf says 0 and 100.00, and so its readers expect that. */
	buffer_printf(line, "%s%lld%s%.2f%s", separator,
		      (long long)known_or(figures->running_ns, 0), separator,
		      (double)known_or(figures->running_millionths, 1000000) / 1e4, separator);
	if (counter->metric)
		buffer_printf(line, "%.3f", counter->metric_value);
	buffer_printf(line, "%s%s\n", separator, counter->metric ? counter->metric->perf_unit : "");
}

void counters_write_separated(FILE *out, const struct report *report,
			      struct separated_layout layout)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	vector_for_each(counter, &report->counters) {
		line.size = 0;
		append_separated(&line, report, counter, layout);
		fputs(buffer_string(&line), out);
	}
}
