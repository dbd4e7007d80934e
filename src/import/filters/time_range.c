#include "import/filters/time_range.h"

#include "model/event_queue.h"

struct excerpt {
	struct source source;
	struct source *whole;
	struct period period;
	const char *name;
	struct event_queue out;

	int64_t start_unix_ns;
	bool is_shifted;
	bool has_warned;
	/* From the start of the whole. */
	int64_t from_ns, until_ns;
	int64_t last_ns;
};

struct error *excerpt_error_outside(const char *name, int64_t start_unix_ns, int64_t length_ns)
{
	struct error *error = error_create(
		ERROR_FORMAT, "%s has nothing in that period: it covers %s from %s", name,
		format_duration(length_ns).text, format_moment(start_unix_ns).text);

	return error_advise(error,
			    "10m is ten minutes ago, and +10m is ten minutes from its start.");
}

static struct error *begin(struct excerpt *excerpt, struct event *start)
{
	struct period period = excerpt->period;
	int64_t unix_ns = excerpt->start_unix_ns = start->job_start.unix_ns;

	if (!is_known(unix_ns) &&
	    (period.since.kind == MOMENT_UNIX || period.until.kind == MOMENT_UNIX))
		return error_advise(error_create(ERROR_FORMAT, "%s does not say when it began",
						 excerpt->name ?: "the input"),
				    "Give a time from its start, as in --since +5s.");
	excerpt->from_ns = max64(moment_after(period.since, unix_ns, 0), 0);
	excerpt->until_ns = max64(moment_after(period.until, unix_ns, INT64_MAX), excerpt->from_ns);
	excerpt->is_shifted = start->job_start.only_samples == 1;
	if (excerpt->is_shifted && is_known(unix_ns))
		start->job_start.unix_ns = add_known(unix_ns, excerpt->from_ns);
	return NULL;
}

/* A count cannot be divided, so it goes by its middle. */
static bool is_inside(const struct excerpt *excerpt, const struct event *event)
{
	int64_t time = event->time;

	if (event->kind == EVENT_SAMPLE)
		time -= known_or(event->sample.age_ns, 0);
	else if (event->kind == EVENT_COUNT)
		time = known_or(event->count.end_ns, time) -
		       known_or(event->count.duration_ns, 0) / 2;
	else
		return true;
	return max64(time, 0) >= excerpt->from_ns && time < excerpt->until_ns;
}

static void shift(const struct excerpt *excerpt, struct event *event)
{
	int64_t time = clamp64(event->time, excerpt->from_ns, excerpt->until_ns);

	if (event->kind == EVENT_SAMPLE)
		event->sample.age_ns = known_or(event->sample.age_ns, 0) - (event->time - time);
	if (event->kind == EVENT_COUNT && is_known(event->count.end_ns))
		event->count.end_ns = max64(event->count.end_ns - excerpt->from_ns, 0);
	event->time = time - excerpt->from_ns;
}

static void add(struct excerpt *excerpt, struct event event)
{
	excerpt->last_ns = max64(excerpt->last_ns, event.time);
	if (!is_inside(excerpt, &event))
		return;
	if (excerpt->is_shifted) {
		shift(excerpt, &event);
	} else if (event.kind > EVENT_GAP && event.kind != EVENT_COUNT && !excerpt->has_warned) {
		excerpt->has_warned = true;
		event_queue_add_gap(&excerpt->out, event.time, "period", 1,
				    "samples and counts outside --since and --until. All else is "
				    "shown whole.");
	}
	event_queue_add(&excerpt->out, &event);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct excerpt *excerpt = CONTAINER_OF(source, struct excerpt, source);
	struct error *error;

	if (source->clock == SOURCE_CLOCK_TSC)
		return error_create(
			ERROR_UNSUPPORTED,
			"--since and --until cannot cut a trace that is timed in cycles");
	excerpt->whole->hints = source->hints;
	do {
		error = excerpt->whole->read(excerpt->whole, batch);
		for (size_t i = 0; !error && i < batch->count; i++) {
			struct event event = batch->events[i];

			if (event.kind == EVENT_JOB_START)
				error = begin(excerpt, &event);
			add(excerpt, event);
		}
	} while (!error && batch->count && !excerpt->out.events.count);
	*batch = event_queue_take(&excerpt->out);
	if (!error && !batch->count && excerpt->name &&
	    excerpt->from_ns >= min64(excerpt->until_ns, excerpt->last_ns + 1))
		return excerpt_error_outside(excerpt->name, excerpt->start_unix_ns,
					     excerpt->last_ns);
	return error;
}

static void destroy(struct source *source)
{
	struct excerpt *excerpt = CONTAINER_OF(source, struct excerpt, source);

	source_destroy(excerpt->whole);
	event_queue_deinit(&excerpt->out);
	free(excerpt);
}

struct source *source_excerpt(struct source *source, struct period period, const char *name)
{
	if (period_is_all(period))
		return source;
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));

	*excerpt = (struct excerpt){
		*source, source, period, name, .start_unix_ns = UNKNOWN, .until_ns = INT64_MAX
	};
	excerpt->source.read = read_batch;
	excerpt->source.destroy = destroy;
	return &excerpt->source;
}
