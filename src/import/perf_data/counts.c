/*
 * Each STAT record has the totals so far of one event on one CPU and thread. A STAT_ROUND closes
 * a set of them, and makes a row of each event's growth since the round before.
 */
#include "import/perf_data/perf_data.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>

#include "base/containers/keyed_vector.h"
#include "counters/counts.h"
#include "counters/targets/scaling.h"
#include "model/gap.h"
#include "perf/count_events.h"

#define MOST_ROWS (1 << 20)
#define COMM_SIZE 16
#define SCALED_DECIMALS 6

enum {
	CONFIG_AGGREGATION,
	CONFIG_INTERVAL,
	CONFIG_SCALE
};
/* Only these two have the same number in every version of perf. */
enum {
	AGGREGATE_NONE,
	AGGREGATE_ALL
};
enum {
	ROUND_INTERVAL,
	ROUND_FINAL
};

/* One event in one scope. */
struct series {
	uint32_t event;
	uint32_t scope; /* a CPU, a thread's index, or NO_ID for all */
	struct reading now, before;
};

struct row {
	uint32_t event, scope;
	struct reading growth; /* unknown if the event was never read */
	int64_t time_ns, duration_ns;
};

struct reader {
	struct perf_file file;
	uint64_t aggregation;
	bool is_unscaled;
	bool has_thread_names;
	VECTOR(char *) threads;
	KEYED_VECTOR(struct series) series;
	VECTOR(struct row) rows;
	int64_t time_ns; /* of the last interval's end */
};

static void reader_deinit(struct reader *reader)
{
	perf_file_deinit(&reader->file);
	vector_for_each(thread, &reader->threads)
		free(*thread);
	vector_deinit(&reader->threads);
	keyed_vector_deinit(&reader->series);
	vector_deinit(&reader->rows);
}

/* perf looks up the names of threads only for --per-thread. */
static bool is_per_thread(const struct reader *reader)
{
	return reader->aggregation > AGGREGATE_ALL && reader->has_thread_names;
}

static int64_t take_amount(struct cursor *body)
{
	int64_t amount = (int64_t)cursor_le(body, 8);

	body->failed |= amount < 0;
	return amount;
}

static void read_threads(struct reader *reader, struct cursor *body)
{
	body->failed |= reader->threads.count > 0;
	for (uint64_t count = cursor_le(body, 8); count && !body->failed; count--) {
		int32_t tid = (int32_t)cursor_le(body, 8);
		AUTO_FREE char *name = perf_file_string(cursor_bytes(body, COMM_SIZE));

		reader->has_thread_names |= name && tid > 0;
		vector_push(&reader->threads, xasprintf("%s-%d", name ?: "", tid));
	}
}

static void read_config(struct reader *reader, struct cursor *body)
{
	body->failed |= reader->series.count > 0;
	for (uint64_t count = cursor_le(body, 8); count && !body->failed; count--) {
		uint64_t tag = cursor_le(body, 8);
		uint64_t value = cursor_le(body, 8);

		if (tag == CONFIG_AGGREGATION)
			reader->aggregation = value;
		else if (tag == CONFIG_SCALE)
			reader->is_unscaled = !value;
	}
}

static struct series *series_for(struct reader *reader, uint32_t event, uint32_t scope)
{
	uint64_t key = (uint64_t)event << 32 | scope;

	if (!keyed_vector_find(&reader->series, key))
		keyed_vector_add(&reader->series, key, (struct series){ event, scope });
	return keyed_vector_find(&reader->series, key);
}

static void read_stat(struct reader *reader, struct cursor *body)
{
	uint32_t event = map_get(&reader->file.event_by_id, cursor_le(body, 8));
	uint32_t cpu = (uint32_t)cursor_le(body, 4);
	uint32_t thread = (uint32_t)cursor_le(body, 4);
	int64_t value = take_amount(body), enabled_ns = take_amount(body),
		running_ns = take_amount(body);

	body->failed |=
		event == NO_ID || (is_per_thread(reader) && thread >= reader->threads.count);
	if (body->failed)
		return;
	uint32_t scope = is_per_thread(reader)			? thread
			 : reader->aggregation == AGGREGATE_ALL ? NO_ID
								: cpu;
	struct reading *now = &series_for(reader, event, scope)->now;

	now->value = add_known(now->value, value);
	now->enabled_ns = add_known(now->enabled_ns, enabled_ns);
	now->running_ns = add_known(now->running_ns, running_ns);
}

static struct reading take_growth(struct series *series)
{
	struct reading now = series->now, before = series->before;

	series->now = (struct reading){ 0 };
	if (now.value < before.value || now.enabled_ns < before.enabled_ns ||
	    now.running_ns < before.running_ns)
		return (struct reading){ 0 }; /* it was not read in this round */
	series->before = now;
	return (struct reading){ now.value - before.value, now.enabled_ns - before.enabled_ns,
				 now.running_ns - before.running_ns };
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return compare64(a->event, b->event) ?: compare64(a->scope, b->scope);
}

/* An event that failed to open has no records. Like perf, show it in the others' scopes. */
static void add_unsupported(struct reader *reader, struct row row)
{
	AUTO_FREE bool *was_read = xcalloc(reader->file.events.count, sizeof(bool));
	VECTOR(uint32_t) scopes = { 0 };

	vector_for_each(series, &reader->series) {
		was_read[series->event] = true;
		if (series->event == reader->series.items->event)
			vector_push(&scopes, series->scope);
	}
	if (!scopes.count)
		vector_push(&scopes, NO_ID);
	row.growth = (struct reading){ UNKNOWN, UNKNOWN, UNKNOWN };
	for (row.event = 0; row.event < reader->file.events.count; row.event++) {
		if (was_read[row.event] || reader->rows.count > MOST_ROWS)
			continue;
		vector_for_each(scope, &scopes) {
			row.scope = *scope;
			vector_push(&reader->rows, row);
		}
	}
	vector_deinit(&scopes);
}

static void read_round(struct reader *reader, struct cursor *body)
{
	bool is_interval = cursor_le(body, 8) == ROUND_INTERVAL;
	int64_t time_ns = take_amount(body);
	size_t first = reader->rows.count;

	body->failed |= time_ns < reader->time_ns || !reader->file.events.count;
	if (body->failed || (!is_interval && first)) /* the second is a summary */
		return;
	struct row row = { .time_ns = is_interval ? time_ns : UNKNOWN,
			   .duration_ns = time_ns - reader->time_ns };

	vector_for_each(series, &reader->series) {
		row.event = series->event;
		row.scope = series->scope;
		row.growth = take_growth(series);
		vector_push(&reader->rows, row);
	}
	add_unsupported(reader, row);
	qsort(reader->rows.items + first, reader->rows.count - first, sizeof(row), compare_rows);
	reader->time_ns = time_ns;
}

static struct error *read_records(struct reader *reader)
{
	const char *name = input_name(reader->file.stream.input);
	struct perf_file_record record;
	struct error *error;

	while (!(error = perf_file_next(&reader->file, &record)) && record.type) {
		if (record.type == PERF_FILE_THREAD_MAP)
			read_threads(reader, &record.body);
		else if (record.type == PERF_FILE_STAT_CONFIG)
			read_config(reader, &record.body);
		else if (record.type == PERF_FILE_STAT)
			read_stat(reader, &record.body);
		else if (record.type == PERF_FILE_STAT_ROUND)
			read_round(reader, &record.body);
		if (record.body.failed)
			perf_stream_set_damage(&reader->file.stream, "damaged", record.offset);
		if (reader->rows.count > MOST_ROWS || reader->series.count > MOST_ROWS)
			return error_create(ERROR_UNSUPPORTED,
					    "%s has more than the limit of %d counts", name,
					    MOST_ROWS);
	}
	return error;
}

static void apply_scale(struct longpole_count *count, double scale)
{
	double value = (double)count->value * scale;

	if (!(value >= 0 && value < 0x1p63)) {
		count->state = LONGPOLE_NOT_COUNTED;
		count->value = UNKNOWN;
		return;
	}
	for (; count->decimals < SCALED_DECIMALS && value < 1e14 && value != floor(value);
	     count->decimals++)
		value *= 10;
	count->value = llround(value);
}

static int add_row(const struct reader *reader, const struct row *row,
		   struct longpole_counts *counts)
{
	const struct perf_file_event *event = &reader->file.events.items[row->event];
	const struct reading *growth = &row->growth;
	struct longpole_count count = COUNT_UNKNOWN;
	AUTO_FREE char *name = perf_file_event_name(event);
	AUTO_FREE char *cpu = xasprintf("CPU%" PRIu32, row->scope);
	/* A clock counts ns, which its scale would turn into ms. */
	bool is_clock = event->unit ? !strcmp(event->unit, "msec")
				    : code_is_clock(event->code) && event->scale == 1;

	count.event = name;
	count.unit = is_clock ? "ns" : event->unit;
	if (row->scope != NO_ID)
		count.scope = is_per_thread(reader) ? reader->threads.items[row->scope] : cpu;
	count.time_ns = row->time_ns;
	count.duration_ns = row->duration_ns;
	count.running_ns = growth->running_ns;
	if (growth->enabled_ns > 0)
		count.running_fraction = fmin(ratio(growth->running_ns, growth->enabled_ns), 1);
	if (!is_known(growth->value)) {
		count.state = LONGPOLE_NOT_SUPPORTED;
	} else if (growth->enabled_ns && growth->running_ns) {
		count.state = LONGPOLE_COUNTED;
		count.value = growth->value;
		if (!reader->is_unscaled && growth->running_ns < growth->enabled_ns)
			count.value = scale64(count.value, growth->enabled_ns, growth->running_ns);
		if (!is_clock && event->scale != 1)
			apply_scale(&count, event->scale);
	}
	return counts_add(counts, &count);
}

static int add_all(const struct reader *reader, struct longpole_counts *counts)
{
	const struct perf_file *file = &reader->file;

	vector_for_each(row, &reader->rows)
		if (add_row(reader, row, counts))
			return ENOMEM;
	if (reader->aggregation > AGGREGATE_ALL && !is_per_thread(reader) &&
	    counts_note(counts, gap_kinds[GAP_PER_CPU].name,
			"Counts are for each CPU: they are not summed by core, socket or node."))
		return ENOMEM;
	return file->stream.damage ? counts_note(counts, gap_kinds[GAP_DAMAGED].name,
						 "The file is %s at byte %" PRId64
						 "; what comes before is shown.",
						 file->stream.damage, file->stream.damage_offset)
				   : 0;
}

struct error *perf_counts_create(struct perf_file file, struct source **result)
{
	AUTO(reader_deinit) struct reader reader = { file, .aggregation = AGGREGATE_ALL };
	struct error *error = read_records(&reader);
	const char *name = input_name(file.stream.input);

	if (error)
		return error;
	if (!reader.rows.count && reader.file.stream.damage)
		return error_create(ERROR_FORMAT,
				    "%s is %s at byte %" PRId64 ", before any whole set of counts",
				    name, reader.file.stream.damage,
				    reader.file.stream.damage_offset);
	if (!reader.rows.count)
		return error_create(ERROR_FORMAT, "%s is a perf.data with no whole set of counts",
				    name);
	struct longpole_counts *counts = counts_create();

	if (!counts || add_all(&reader, counts)) {
		longpole_counts_free(counts);
		return error_from_errno(ENOMEM, "cannot read %s", name);
	}
	*result = count_source_create(counts, "perf.data");
	return NULL;
}
