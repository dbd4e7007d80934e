/* Counters over time: a series of rates for each event and target that has several intervals. */
#include <math.h>

#include "output/html/sections.h"

#define MOST_SERIES 240
#define MOST_POINTS 24000

/* Neighbouring intervals of a series, drawn as one. */
struct point {
	int64_t count;
	int64_t start_ns;
	int64_t end_ns;
	int64_t counted_ns;
	double value;
};

struct series {
	const struct counter *first;
	int64_t count;
	bool was_counted;
	uint32_t id; /* on the page, or NO_ID */
	struct point open;
};

struct charts {
	VECTOR(struct series) series;
	struct strings keys; /* the id of a key is the index of its series */
};

static void charts_deinit(struct charts *charts)
{
	vector_deinit(&charts->series);
	strings_deinit(&charts->keys);
}

/* NULL for a row that has no place in time. */
static struct series *series_of(struct charts *charts, const struct counter *counter)
{
	string_id key[] = { counter->event, counter->cgroup, counter->scope };

	if (!is_known(counter->figures.end_ns))
		return NULL;
	string_id index = strings_intern(&charts->keys, (struct bytes){ (char *)key, sizeof(key) });

	if (index == charts->series.count)
		vector_push(&charts->series, (struct series){ counter, .id = NO_ID });
	return &charts->series.items[index];
}

/* Chooses the series to draw, and returns how many intervals they have. */
static int64_t add_headings(struct html_data *data, const struct report *report,
			    struct charts *charts)
{
	int64_t count = 0, interval_count = 0;

	html_data_begin(data, "series", COLUMNS("event", "cgroup", "scope", "unit"));
	vector_for_each(series, &charts->series) {
		const struct counter *first = series->first;

		if (series->count < 2 || !series->was_counted || count++ >= MOST_SERIES)
			continue;
		series->id = (uint32_t)(count - 1);
		interval_count += series->count;
		ADD_ROW(&data->sink, cell_text(report, first->event),
			cell_text(report, first->cgroup), cell_text(report, first->scope),
			cell_text(report, first->unit));
	}
	if (count > MOST_SERIES)
		html_data_note_merge(data, "Only the first %d of %s counters have a chart.",
				     MOST_SERIES, format_count(count).text);
	return interval_count;
}

static void extend(struct point *point, const struct count_figures *figures)
{
	int64_t start_ns = is_known(figures->duration_ns)
				   ? max64(figures->end_ns - figures->duration_ns, 0)
				   : min64(point->end_ns, figures->end_ns);

	if (!point->count++)
		point->start_ns = start_ns;
	point->end_ns = figures->end_ns;
	if (figures->state != COUNT_COUNTED || !is_known(figures->value))
		return;
	point->counted_ns = add_known(point->counted_ns, figures->end_ns - start_ns);
	point->value += (double)figures->value / exp10((double)figures->decimals);
}

/* Time in which nothing was counted does not lower the rate. */
static void end_point(struct html_data *data, struct series *series)
{
	const struct point *point = &series->open;
	int64_t thousandths = UNKNOWN;

	if (point->counted_ns)
		thousandths =
			llround(fmin(point->value * 1e3 * ratio(SECOND, point->counted_ns), 9e18));
	if (point->count)
		ADD_ROW(&data->sink, cell_id(series->id), cell_number(point->start_ns),
			cell_number(point->end_ns), cell_decimal(thousandths, 3));
	series->open = (struct point){ .end_ns = point->end_ns };
}

void html_add_series(struct html_data *data, const struct report *report)
{
	AUTO(charts_deinit) struct charts charts = { 0 };

	vector_for_each(counter, &report->counters) {
		struct series *series = series_of(&charts, counter);

		if (!series)
			continue;
		series->count++;
		series->was_counted |= counter->figures.state == COUNT_COUNTED;
	}
	int64_t size = (add_headings(data, report, &charts) + MOST_POINTS - 1) / MOST_POINTS;

	html_data_begin(data, "points", COLUMNS("series", "start_ns", "end_ns", "per_second"));
	vector_for_each(counter, &report->counters) {
		struct series *series = series_of(&charts, counter);

		if (!series || series->id == NO_ID)
			continue;
		extend(&series->open, &counter->figures);
		if (series->open.count == size)
			end_point(data, series);
	}
	vector_for_each(series, &charts.series)
		end_point(data, series);
	if (size > 1)
		html_data_note_merge(data,
				     "In the charts of counters, every %s intervals are merged.",
				     format_count(size).text);
}
