#include "import/filters/time_filter.h"

#include "model/event_queue.h"

struct time_filter {
	struct source source;
	struct source *whole;
	struct time_range range;
	const char *name;
	struct event_queue out;

	int64_t start_unix_ns;
	bool is_shifted;
	bool has_warned;
	/* From the start of the whole. */
	int64_t from_ns, until_ns;
	int64_t last_ns;
};

struct error *time_filter_error_outside(const char *name, int64_t start_unix_ns, int64_t length_ns)
{
	struct error *error = error_create(
		ERROR_FORMAT, "%s has nothing in that period: it covers %s from %s", name,
		format_duration(length_ns).text, format_date_time(start_unix_ns).text);

	return error_advise(error,
			    "10m is ten minutes ago, and +10m is ten minutes from its start.");
}

static struct error *begin(struct time_filter *filter, struct event *start)
{
	struct time_range range = filter->range;
	int64_t unix_ns = filter->start_unix_ns = start->job_start.unix_ns;

	if (!is_known(unix_ns) &&
	    (range.since.kind == TIME_POINT_UNIX || range.until.kind == TIME_POINT_UNIX))
		return error_advise(error_create(ERROR_FORMAT, "%s does not say when it began",
						 filter->name ?: "the input"),
				    "Give a time from its start, as in --since +5s.");
	filter->from_ns = max64(time_point_after(range.since, unix_ns, 0), 0);
	filter->until_ns =
		max64(time_point_after(range.until, unix_ns, INT64_MAX), filter->from_ns);
	filter->is_shifted = start->job_start.only_samples == 1;
	if (filter->is_shifted && is_known(unix_ns))
		start->job_start.unix_ns = add_known(unix_ns, filter->from_ns);
	return NULL;
}

/* A count cannot be divided, so it goes by its middle. */
static bool is_inside(const struct time_filter *filter, const struct event *event)
{
	int64_t time = event->time;

	if (event->kind == EVENT_SAMPLE)
		time -= known_or(event->sample.age_ns, 0);
	else if (event->kind == EVENT_COUNT)
		time = known_or(event->count.end_ns, time) -
		       known_or(event->count.duration_ns, 0) / 2;
	else
		return true;
	return max64(time, 0) >= filter->from_ns && time < filter->until_ns;
}

static void shift(const struct time_filter *filter, struct event *event)
{
	int64_t time = clamp64(event->time, filter->from_ns, filter->until_ns);

	if (event->kind == EVENT_SAMPLE)
		event->sample.age_ns = known_or(event->sample.age_ns, 0) - (event->time - time);
	if (event->kind == EVENT_COUNT && is_known(event->count.end_ns))
		event->count.end_ns = max64(event->count.end_ns - filter->from_ns, 0);
	event->time = time - filter->from_ns;
}

static void add(struct time_filter *filter, struct event event)
{
	filter->last_ns = max64(filter->last_ns, event.time);
	if (!is_inside(filter, &event))
		return;
	if (filter->is_shifted) {
		shift(filter, &event);
	} else if (event.kind > EVENT_GAP && event.kind != EVENT_COUNT && !filter->has_warned) {
		filter->has_warned = true;
		event_queue_add_gap(&filter->out, event.time, GAP_PERIOD, 1);
	}
	event_queue_add(&filter->out, &event);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct time_filter *filter = CONTAINER_OF(source, struct time_filter, source);
	struct error *error;

	if (source->clock == SOURCE_CLOCK_TSC)
		return error_create(
			ERROR_UNSUPPORTED,
			"--since and --until cannot cut a trace that is timed in cycles");
	filter->whole->hints = source->hints;
	do {
		error = filter->whole->read(filter->whole, batch);
		for (size_t i = 0; !error && i < batch->count; i++) {
			struct event event = batch->events[i];

			if (event.kind == EVENT_JOB_START)
				error = begin(filter, &event);
			add(filter, event);
		}
	} while (!error && batch->count && !filter->out.events.count);
	*batch = event_queue_take(&filter->out);
	if (!error && !batch->count && filter->name &&
	    filter->from_ns >= min64(filter->until_ns, filter->last_ns + 1))
		return time_filter_error_outside(filter->name, filter->start_unix_ns,
						 filter->last_ns);
	return error;
}

static void destroy(struct source *source)
{
	struct time_filter *filter = CONTAINER_OF(source, struct time_filter, source);

	source_destroy(filter->whole);
	event_queue_deinit(&filter->out);
	free(filter);
}

struct source *source_with_time_filter(struct source *source, struct time_range range,
				       const char *name)
{
	if (time_range_is_all(range))
		return source;
	struct time_filter *filter = xcalloc(1, sizeof(*filter));

	*filter = (struct time_filter){
		*source, source, range, name, .start_unix_ns = UNKNOWN, .until_ns = INT64_MAX
	};
	filter->source.read = read_batch;
	filter->source.destroy = destroy;
	return &filter->source;
}
