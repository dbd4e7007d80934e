/*
 * perf writes each CPU's records in turn, and marks the end of every round. No record is older than
 * the newest of two rounds before it, so each mark lets those that old be sorted and handed on.
 *
 * A folder has a file for each CPU, and no rounds. The file that is furthest behind is read next.
 */
#include "import/perf_data/perf_data.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "base/containers/keyed_vector.h"
#include "import/perf_data/binaries.h"
#include "model/reorder.h"
#include "perf/thread_tracks.h"
#include "store/format.h"
#include "symbols/unwind/cpu_family.h"

/* For files with no rounds, or very long ones. */
#define QUEUE_LIMIT (16 * MIB)
/* How much is read from one file before another is chosen. */
#define TURN_SIZE (32 * KIB)

struct stream {
	struct perf_stream *records;
	int64_t newest_ns;
	bool has_ended;
};

struct reader {
	struct source source;
	struct perf_file file;
	struct perf_binaries binaries;
	struct profiler *profiler; /* from the first read */
	struct thread_tracks tracks;
	struct event_queue out;
	struct error *error;
	bool has_ended;
	bool has_tried_kernel;

	VECTOR(struct stream) streams;
	struct stream *current;
	int64_t turn_size;

	struct reorder queue;
	int64_t oldest_ns; /* of all records that have a time; the origin */
	int64_t newest_before_round_ns;
	int64_t now_ns; /* from the origin */

	size_t announced_count; /* of events */
	int64_t lost_records;
	int64_t lost_samples;
	int64_t malformed;
	int64_t first_malformed_offset;
	KEYED_VECTOR(uint64_t) counters; /* the last value of each, by its id */
};

/* A queued record starts with this, and goes on with its bytes if it is a sample or a mapping. */
struct queued {
	struct perf_record record;
	int64_t offset;
};

static void announce_events(struct reader *reader, size_t first)
{
	for (size_t i = first; i < reader->file.events.count; i++) {
		const struct perf_file_event *described = &reader->file.events.items[i];
		AUTO_FREE char *name = perf_file_event_name(described);
		struct event event = event_of(EVENT_SAMPLED, reader->now_ns, TRACK_JOB);

		event.sampled.number = (int64_t)i + 1;
		event.sampled.is_clock = code_is_clock(described->code);
		event.sampled.is_user_only = described->is_user_only;
		event.text = bytes_of(name);
		event_queue_add(&reader->out, &event);
	}
	reader->announced_count = reader->file.events.count;
}

static void note_malformed(struct reader *reader, int64_t offset)
{
	if (!reader->malformed++)
		reader->first_malformed_offset = offset;
}

static void read_kernel_symbols(struct reader *reader)
{
	const char *path = reader->source.hints.kallsyms;
	struct error *error = perf_binaries_read_kernel(&reader->binaries, path, reader->profiler);

	reader->has_tried_kernel = true;
	event_queue_add_gap_as(&reader->out, reader->now_ns, GAP_KERNEL_SYMBOLS,
			       reader->binaries.lacks_reloc_symbol,
			       "whether the kernel's names are right: their table lacks the symbol "
			       "that the file locates the kernel by");
	if (path || !error) {
		reader->error = error;
		return;
	}
	event_queue_add_gap_as(
		&reader->out, reader->now_ns, GAP_KERNEL_SYMBOLS, 1,
		"the kernel's functions: %s. Give a copy of its /proc/kallsyms to --kallsyms.",
		error->message);
	error_destroy(error);
}

/* How far a counter has advanced since it was last seen. */
static int64_t growth_of(struct reader *reader, uint64_t id, uint64_t value)
{
	if (!keyed_vector_find(&reader->counters, id))
		keyed_vector_add(&reader->counters, id, 0);
	uint64_t *last = keyed_vector_find(&reader->counters, id), before = *last;

	*last = value;
	return value > before ? (int64_t)((value - before) & INT64_MAX) : 0;
}

/* With `-e '{a,b}:S'`, one sample stands for each event of the group that has advanced. */
static void add_group_samples(struct reader *reader, struct event *event, struct bytes counts,
			      uint64_t format)
{
	struct cursor cursor = cursor_over(counts);
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t count = cursor_le(&cursor, 8);

	cursor_bytes(&cursor, 8 * (size_t)__builtin_popcountll(times));
	for (size_t entry_size = count ? cursor.left / count : 0; count--;) {
		struct cursor entry = cursor_over(cursor_bytes(&cursor, entry_size));
		uint64_t value = cursor_le(&entry, 8), id = cursor_le(&entry, 8);
		uint32_t index = map_get(&reader->file.event_by_id, id);

		if (index == NO_ID)
			continue;
		event->sample.sampled = (int64_t)index + 1;
		event->sample.period = growth_of(reader, id, value);
		if (event->sample.period)
			event_queue_add(&reader->out, event);
	}
}

static bool add_sample(struct reader *reader, const struct perf_record *record, uint32_t index,
		       struct bytes bytes)
{
	const uint64_t group = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	const struct perf_layout *layout = &reader->file.events.items[index].layout;
	struct raw_sample sample = { record->pid, record->tid };

	if (!perf_sample_decode(bytes, layout, &sample.native))
		return false;
	if (sample.native.is_in_kernel && !reader->has_tried_kernel)
		read_kernel_symbols(reader);
	if (reader->announced_count < reader->file.events.count)
		announce_events(reader, reader->announced_count);
	track_id track = thread_tracks_get(&reader->tracks, record, reader->now_ns, &reader->out);
	struct event event = event_of(EVENT_SAMPLE, reader->now_ns, track);

	profiler_resolve(reader->profiler, &sample, &event);
	event.sample.sampled = (int64_t)index + 1;
	event.sample.period = sample.native.period;
	if (sample.native.counts.size && (layout->read_format & group) == group)
		add_group_samples(reader, &event, sample.native.counts, layout->read_format);
	else
		event_queue_add(&reader->out, &event);
	return true;
}

static void handle(void *context, int64_t time_ns, uint32_t index, struct bytes bytes)
{
	struct reader *reader = context;
	const struct queued *queued = (const void *)bytes.data;
	const struct perf_record *record = &queued->record;
	struct perf_map map;

	bytes = text_after(bytes, sizeof(*queued));
	reader->now_ns = clamp64(time_ns - reader->oldest_ns, reader->now_ns, TIME_LIMIT);
	if (record->kind == PERF_SAMPLE) {
		if (!add_sample(reader, record, index, bytes))
			note_malformed(reader, queued->offset);
	} else if (record->kind != PERF_MAP) {
		thread_tracks_follow(&reader->tracks, record, reader->now_ns, &reader->out);
		profiler_follow(reader->profiler, record);
	} else if (perf_map_decode(bytes, &map)) {
		profiler_map(reader->profiler, record->pid,
			     perf_binaries_resolve(&reader->binaries, &reader->file, &map));
	} else {
		note_malformed(reader, queued->offset);
	}
}

/* All events keep their ids in the same place. One that is unknown is taken for the first. */
static uint32_t event_index_of(const struct perf_file *file, const struct perf_file_record *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = file->events.items[0].layout.sample_type;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct cursor body = record->body;

	if (file->events.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	size_t words = type & PERF_SAMPLE_IDENTIFIER
			       ? 0
			       : (size_t)__builtin_popcountll(type & (is_sample ? before : after));

	cursor_bytes(&body, is_sample ? 8 * words : body.left - 8 * (words + 1));
	uint32_t index = map_get(&file->event_by_id, cursor_le(&body, 8));

	return index == NO_ID ? 0 : index;
}

static void enqueue(struct reader *reader, const struct perf_file_record *raw)
{
	uint32_t index = event_index_of(&reader->file, raw);
	const struct perf_file_event *event = &reader->file.events.items[index];
	bool is_typed = raw->type == PERF_RECORD_SAMPLE || event->has_trailers;
	struct queued queued = { .offset = raw->offset };
	const struct perf_record *record = &queued.record;

	if (!perf_record_decode(raw->whole, is_typed ? event->layout.sample_type : 0,
				&queued.record)) {
		note_malformed(reader, raw->offset);
		return;
	}
	if (record->kind == PERF_LOST) {
		int64_t *lost = raw->type == PERF_RECORD_LOST ? &reader->lost_records
							      : &reader->lost_samples;

		*lost = add_known(*lost, record->lost);
	}
	if (!perf_record_is_for_profile(record))
		return;
	/* What perf made up for processes that were there already has no time. */
	if (record->time_ns && !reader->now_ns)
		reader->oldest_ns = min64(reader->oldest_ns, record->time_ns);
	reader->current->newest_ns = max64(reader->current->newest_ns, record->time_ns);
	reorder_push(&reader->queue, record->time_ns, index,
		     (struct bytes){ (const char *)&queued, sizeof(queued) },
		     record->kind >= PERF_MAP ? raw->whole : (struct bytes){ 0 });
}

/* Its name comes last, and so too late in a compressed file. The sampled registers tell as well. */
static const char *machine_of(const struct perf_file *file)
{
	const char *machine = file->machine;

	vector_for_each(event, &file->events)
		machine = machine ?: cpu_family_machine_of(event->layout.register_mask);
	return machine;
}

static void begin(struct reader *reader)
{
	struct event start = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	struct utsname system = { 0 };

	uname(&system);
	reader->profiler = profiler_create(&(struct profiler_options){
		.out = &reader->out,
		.machine = machine_of(&reader->file) ?: system.machine,
		.search = { reader->source.hints.folders, .looks_everywhere = true },
	});
	start.job_start.only_samples = 1;
	event_queue_add(&reader->out, &start);
}

static void add_damage(struct reader *reader, const char *subject, const char *damage,
		       int64_t offset, int64_t count)
{
	event_queue_add_gap_as(&reader->out, reader->now_ns, GAP_DAMAGED, count,
			       "%s is %s at byte %" PRId64 "; what is whole is shown", subject,
			       damage, offset);
}

/* False unless every file was read to its end. */
static bool report_damage(struct reader *reader)
{
	bool is_whole = !reader->file.missing_parts;

	vector_for_each(stream, &reader->streams) {
		const struct perf_stream *records = stream->records;

		if (records->damage)
			add_damage(reader,
				   reader->file.parts.count ? input_name(records->input)
							    : "the file",
				   records->damage, records->damage_offset, 1);
		is_whole &= !records->damage;
	}
	event_queue_add_gap_as(&reader->out, reader->now_ns, GAP_DAMAGED,
			       reader->file.missing_parts,
			       "some of the folder's files data.0, data.1 and so on are missing");
	add_damage(reader, reader->file.parts.count ? "a file" : "the file", "malformed",
		   reader->first_malformed_offset, reader->malformed);
	return is_whole;
}

static void end(struct reader *reader)
{
	reorder_flush(&reader->queue, INT64_MAX, handle, reader);
	if (reader->source.hints.kallsyms && !reader->has_tried_kernel)
		read_kernel_symbols(reader); /* only to say if it cannot be read */
	announce_events(reader, 0);
	/* Newer versions report each loss in both ways. */
	event_queue_add_gap_as(&reader->out, reader->now_ns, GAP_SAMPLES_LOST,
			       max64(reader->lost_records, reader->lost_samples),
			       "samples that perf lost while it recorded");
	struct event last = event_of(EVENT_JOB_END, reader->now_ns, TRACK_JOB);

	if (report_damage(reader))
		event_queue_add(&reader->out, &last);
	reader->has_ended = true;
}

static void flush_older_half(struct reader *reader, int64_t until_ns)
{
	int64_t from_ns = min64(max64(reader->queue.flushed_until, reader->oldest_ns), until_ns);

	reorder_flush(&reader->queue, from_ns / 2 + until_ns / 2 + 1, handle, reader);
}

static void start_turn(struct reader *reader)
{
	struct stream *behind = NULL;

	vector_for_each(stream, &reader->streams)
		if (!stream->has_ended && (!behind || stream->newest_ns < behind->newest_ns))
			behind = stream;
	reader->current = behind;
	reader->turn_size = 0;
	/* Each of the others may be a turn ahead, and that must stay in the queue. */
	if (!behind)
		end(reader);
	else if (reader->queue.records.size >
		 QUEUE_LIMIT + reader->file.parts.count * 8 * TURN_SIZE)
		flush_older_half(reader, behind->newest_ns);
}

static void read_record(struct reader *reader)
{
	struct stream *stream = reader->current;
	struct perf_file_record record;

	reader->error = stream == reader->streams.items
				? perf_file_next(&reader->file, &record)
				: perf_stream_next(stream->records, &record);
	if (reader->error)
		return;
	if (record.type == PERF_FILE_ROUND && !reader->file.parts.count) {
		reorder_flush(&reader->queue, reader->newest_before_round_ns, handle, reader);
		reader->newest_before_round_ns = stream->newest_ns;
	} else if (record.type && record.type < PERF_FILE_ATTR) {
		enqueue(reader, &record);
		reader->turn_size += (int64_t)record.whole.size;
	}
	stream->has_ended = !record.type;
	if (stream->has_ended || reader->turn_size >= TURN_SIZE)
		start_turn(reader);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	if (!reader->profiler)
		begin(reader);
	while (!reader->out.events.count && !reader->has_ended && !reader->error)
		read_record(reader);
	*batch = event_queue_take(&reader->out);
	struct error *error = reader->error;

	reader->error = NULL;
	return error;
}

static void destroy(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	perf_file_deinit(&reader->file);
	perf_binaries_deinit(&reader->binaries);
	profiler_destroy(reader->profiler);
	thread_tracks_deinit(&reader->tracks);
	event_queue_deinit(&reader->out);
	vector_deinit(&reader->streams);
	reorder_deinit(&reader->queue);
	keyed_vector_deinit(&reader->counters);
	free(reader);
}

struct source *perf_samples_create(struct perf_file file)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->source =
		(struct source){ "perf.data", SOURCE_CLOCK_MONOTONIC, read_batch, destroy };
	reader->file = file;
	vector_push(&reader->streams, (struct stream){ &reader->file.stream });
	vector_for_each(part, &reader->file.parts)
		vector_push(&reader->streams, (struct stream){ part });
	reader->current = reader->streams.items;
	reader->oldest_ns = INT64_MAX;
	return &reader->source;
}
