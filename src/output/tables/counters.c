/* The tables of counted events. */
#include <math.h>

#include "output/tables/tables.h"

#define COUNTER_COLUMNS                                                                          \
	"event", "name", "cgroup", "scope", "time_ns", "duration_ns", "value", "state",          \
		"running_fraction", "running_ns", "unit", "variance_percent", "cpus", "partial", \
		"user_only", "from_accounts", "metric", "metric_value"

static void write_counts(const struct report *report, struct row_sink *sink,
			 const counter_list *counters)
{
	vector_for_each(counter, counters) {
		const struct count_figures *figures = &counter->figures;
		bool has_metric = counter->metric && counter->metric_value < 1e12;

		ADD_ROW(sink, cell_text(report, counter->event), cell_text(report, counter->name),
			cell_text(report, counter->cgroup), cell_text(report, counter->scope),
			cell_number(figures->end_ns), cell_number(figures->duration_ns),
			cell_decimal(figures->value, (int)figures->decimals),
			cell_string(count_state_name(figures->state)),
			cell_decimal(figures->running_millionths, 6),
			cell_number(figures->running_ns), cell_text(report, counter->unit),
			cell_decimal(figures->variance_millionths, 4), cell_number(figures->cpus),
			cell_boolean(figures->flags & COUNT_PARTIAL),
			cell_boolean(figures->flags & COUNT_USER_ONLY),
			cell_boolean(figures->flags & COUNT_FROM_ACCOUNTS),
			cell_string(has_metric ? counter->metric->name : NULL),
			cell_decimal(has_metric ? llround(counter->metric_value * 1e6) : UNKNOWN,
				     6));
	}
}

static void write_counters(const struct report *report, struct row_sink *sink)
{
	write_counts(report, sink, &report->counters);
}

const struct table counters_table = { "counters", ALL_KINDS, COLUMNS(COUNTER_COLUMNS),
				      write_counters };

static void write_counter_totals(const struct report *report, struct row_sink *sink)
{
	write_counts(report, sink, &report->of_samples->windows.counter_totals);
}

const struct table counter_totals_table = { "counter_totals", KIND(REPORT_SAMPLES),
					    COLUMNS(COUNTER_COLUMNS), write_counter_totals };
