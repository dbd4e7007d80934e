/*
 * No mutation would survive a recording's checksums and compression. So unless the input is a whole
 * file, it is taken for the records of one chunk, and framed here.
 */
#include "fuzz.h"

#include <fcntl.h>
#include <zstd.h>

#include "import/detect.h"
#include "import/filters/merge.h"
#include "import/filters/time_filter.h"
#include "store/format.h"
#include "store/reader.h"

void frame_records(struct bytes records, struct buffer *file)
{
	size_t room = ZSTD_compressBound(records.size);
	AUTO_FREE char *packed = xcalloc(1, room);
	size_t size = ZSTD_compress(packed, room, records.data, records.size, ZSTD_minCLevel());

	buffer_append(file, FILE_MAGIC, FILE_MAGIC_SIZE);
	buffer_append_le(file, FORMAT_VERSION, 4);
	chunk_header_encode(file, &(struct chunk_header){ .packed_size = (uint32_t)size,
							  .plain_size = (uint32_t)records.size });
	buffer_append(file, packed, size);
}

static const char *framed(struct bytes records)
{
	AUTO(buffer_deinit) struct buffer file = { 0 };

	frame_records(records, &file);
	return scratch_with(buffer_bytes(&file));
}

static void ignore(void *context, int fd, const char *path)
{
}

static void merge_with_itself(const char *path)
{
	struct merge_input inputs[] = { { (char *)path }, { (char *)path, .may_fail = true } };
	struct merge_options options = { inputs, ARRAY_SIZE(inputs), "both", .watch = ignore };
	struct source *source = NULL;

	error_destroy(merge_create(&options, &source));
	if (source)
		report_on(source);
}

static void take_excerpt(const char *path)
{
	struct time_range range = { { TIME_POINT_OFFSET, MILLISECOND },
				    { TIME_POINT_OFFSET, SECOND } };
	struct source *source = NULL;

	error_destroy(source_open_fd(open(path, O_RDONLY | O_CLOEXEC), path, &source));
	if (source)
		report_on(source_with_time_filter(source, range, path));
}

void fuzz_recording(struct bytes input)
{
	const char *path = reader_recognises(input) ? scratch_with(input) : framed(input);

	report_on_file(path);
	if (input.size % 2 == 0)
		merge_with_itself(path);
	if (input.size % 8 == 1)
		take_excerpt(path);
}

typedef VECTOR(struct event) event_list;

static size_t below(unsigned int *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

static int64_t telling_number(unsigned int *seed, int64_t old)
{
	const int64_t power = INT64_C(1) << below(seed, 63);
	const int64_t numbers[] = {
		UNKNOWN,
		0,
		(int64_t)below(seed, 4),
		(int64_t)below(seed, 40),
		power,
		power - 1,
		INT64_MAX,
		add_known(old, 1),
		old - 1,
	};

	return numbers[below(seed, ARRAY_SIZE(numbers))];
}

/* Most events are switches and readings, so half of the time each kind has the same chance. */
static size_t choose_event(const event_list *events, unsigned int *seed)
{
	size_t at = below(seed, events->count), kinds = 0;
	bool is_seen[EVENT_KIND_END + 1] = { 0 };

	for (size_t left = below(seed, 2) * events->count, i = at; left--;
	     i = (i + 1) % events->count) {
		bool *was_seen = &is_seen[events->items[i].kind];

		if (!*was_seen && !below(seed, ++kinds))
			at = i;
		*was_seen = true;
	}
	return at;
}

/* Sums overflow, and findings pass their thresholds, only when many events agree. */
static void set_in_all(event_list *events, enum event_kind kind, ptrdiff_t index, int64_t value)
{
	vector_for_each(event, events)
		if (event->kind == kind)
			event->values[index] = value;
}

/* Here an event's time is its delay after the one before. */
static void mutate_event(event_list *events, unsigned int *seed)
{
	size_t at = choose_event(events, seed);
	struct event *event = &events->items[at], other = events->items[below(seed, events->count)];
	int64_t *value = &event->values[below(seed, 1 + below(seed, EVENT_MAX_VALUES))];
	size_t bytes_from_here = (events->count - at) * sizeof(*event);
	size_t run = 1 + below(seed, 1 + below(seed, events->count - at));

	switch (below(seed, 12)) {
	case 0:
		memmove(event, event + run, bytes_from_here - run * sizeof(*event));
		events->count -= run;
		break;
	case 1:
		vector_push(events, other);
		memmove(&events->items[at + 1], &events->items[at], bytes_from_here);
		events->items[at] = other;
		break;
	case 2:
		event->kind = (enum event_kind)below(seed, EVENT_KIND_END);
		break;
	case 3:
		event->track = other.track;
		break;
	case 4:
		event->text = other.text;
		break;
	case 5:
		event->time = clamp64(telling_number(seed, event->time), 0, TIME_LIMIT / 2);
		break;
	case 6:
	case 7:
		set_in_all(events, event->kind, value - event->values,
			   telling_number(seed, *value));
		break;
	default:
		*value = telling_number(seed, *value);
	}
}

size_t mutate_records(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	AUTO(buffer_deinit) struct buffer records = { 0 };
	struct cursor cursor = cursor_over((struct bytes){ (const char *)data, size });
	event_list events = { 0 };

	for (struct event event; cursor.left && record_decode(&cursor, 0, &event);)
		vector_push(&events, event);
	if (events.count && !reader_recognises((struct bytes){ (const char *)data, size })) {
		mutate_event(&events, &seed);
		vector_for_each(event, &events)
			record_encode(&records, event, 0);
	}
	vector_deinit(&events);
	if (!records.size || records.size > room)
		return 0;
	memcpy(data, records.data, records.size);
	return records.size;
}
