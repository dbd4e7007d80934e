#include "perf/count_events.h"

#include <errno.h>
#include <math.h>

#include "counters/counts.h"

static int64_t millionths(double number)
{
	return number >= 0 && number < 1e12 ? llround(number * 1e6) : UNKNOWN;
}

static void append_item(struct buffer *text, const char *item)
{
	buffer_append_string(text, item ?: "");
	buffer_append_byte(text, '\0');
}

static struct event event_from(const struct longpole_count *count, int64_t time,
			       struct buffer *text)
{
	struct event event = event_of(EVENT_COUNT, time, TRACK_JOB);
	const char *items[] = { count->event, count->name, count->cgroup, count->scope,
				count->unit };

	_Static_assert((int)LONGPOLE_NOT_PERMITTED == COUNT_NOT_PERMITTED &&
			       (int)LONGPOLE_FROM_ACCOUNTS == COUNT_FROM_ACCOUNTS,
		       "the library's numbers are the recording's");
	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		append_item(text, items[i]);
	event.count = (struct count_figures){
		.state = count->state,
		.flags = count->flags,
		.value = count->value,
		.decimals = count->decimals,
		.end_ns = count->time_ns,
		.duration_ns = count->duration_ns,
		.running_ns = count->running_ns,
		.running_millionths = millionths(count->running_fraction),
		.variance_millionths = millionths(count->variance_percent / 100),
		.cpus = count->cpus,
	};
	return event;
}

bool count_event_at(const struct longpole_counts *counts, size_t index, int64_t time,
		    struct buffer *text, struct event *event)
{
	const struct longpole_count *count = longpole_counts_at(counts, index);
	const struct longpole_note *note =
		count ? NULL : longpole_counts_note(counts, index - counts_size(counts));

	text->size = 0;
	if (count) {
		*event = event_from(count, time, text);
	} else if (note) {
		*event = event_of(EVENT_GAP, time, TRACK_JOB);
		event->gap.count = note->count;
		append_item(text, note->kind);
		append_item(text, note->message);
	}
	event->text = buffer_bytes(text);
	return count || note;
}

struct count_source {
	struct source source;
	struct longpole_counts *counts;
	size_t read_count;
	int64_t end_ns;
	struct event event;
	struct buffer text;
};

static struct error *read_one(struct source *source, struct batch *batch)
{
	struct count_source *reader = CONTAINER_OF(source, struct count_source, source);
	struct event *event = &reader->event;

	*batch = (struct batch){ event, event->kind != EVENT_JOB_END };
	if (!reader->read_count++) {
		*event = event_of(EVENT_JOB_START, 0, TRACK_JOB);
		event->job_start.unix_ns = longpole_counts_start_unix_ns(reader->counts);
	} else if (!count_event_at(reader->counts, reader->read_count - 2, reader->end_ns,
				   &reader->text, event)) {
		*event = event_of(EVENT_JOB_END, reader->end_ns, TRACK_JOB);
	} else if (event->kind == EVENT_COUNT) {
		event->time = reader->end_ns = max64(
			reader->end_ns, known_or(event->count.end_ns, event->count.duration_ns));
	}
	return NULL;
}

static void destroy(struct source *source)
{
	struct count_source *reader = CONTAINER_OF(source, struct count_source, source);

	longpole_counts_free(reader->counts);
	buffer_deinit(&reader->text);
	free(reader);
}

struct source *count_source_create(struct longpole_counts *counts, const char *format)
{
	struct count_source *reader = xcalloc(1, sizeof(*reader));

	reader->source = (struct source){ format, SOURCE_CLOCK_MONOTONIC, read_one, destroy };
	reader->counts = counts;
	return &reader->source;
}

struct error *error_from_library(int errnum, const struct longpole_error *cause,
				 const char *context)
{
	struct error *error = error_create(errnum == EINVAL ? ERROR_FORMAT : ERROR_SYSTEM, "%s%s%s",
					   context ?: "", context ? ": " : "", cause->message);

	return *cause->remedy ? error_advise(error, "%s", cause->remedy) : error;
}
