#include "import/filters/remote/join.h"

#include "base/bytes.h"
#include "base/containers/heap.h"
#include "import/filters/remote/stash.h"
#include "import/filters/remote/translate.h"
#include "store/format.h"
#include "store/remote.h"

#define BATCH_SIZE 256
#define LONGEST_HOST 255
/* What Ansible's become plugins run. */
#define BECOMERS "sudo su doas pbrun pfexec dzdo ksu runuser machinectl pmrun sesu run0"

/* A part, and its next event. */
struct stream {
	struct part part;
	struct stash_reader reader;
};

struct join {
	struct source source;
	struct source *recording;
	struct event_queue out;
	struct numbering numbering;

	/* What the first pass finds. */
	struct scratch_log local_records, remote_records;
	int64_t last_ns;
	int64_t sample_count, period_sum;
	struct event remote_sampled;
	struct strings hosts;
	struct callers callers;
	remote_call_list calls;

	struct stream local;
	bool has_local_event;
	size_t next_call;
	struct stream **streams; /* by call; NULL unless it is under way */
	heap under_way;		 /* of calls, by their next events */
	bool has_ended;
};

/* The helper never has these sources, and the job has its own gaps for what it withholds. */
static bool is_expected(enum gap_kind kind, bool becomes)
{
	if (kind == GAP_HIDDEN_SETUID || kind == GAP_HIDDEN_ENVIRONMENT ||
	    kind == GAP_WAITS_DENIED || kind == GAP_OUTSIDERS)
		return becomes;
	return kind == GAP_PERF_UNAVAILABLE || kind == GAP_BPF_UNAVAILABLE ||
	       kind == GAP_ARGV_WITHHELD || kind == GAP_ARGV_PRIVATE;
}

/* What is learnt of one command as it is stashed. */
struct survey {
	struct remote_check check;
	bool becomes;
	bool has_gap[GAP_UNKNOWN];
};

/* False for an event that is about the command as a whole. */
static bool survey_event(struct join *join, struct survey *survey, struct remote_call *call,
			 const struct event *event)
{
	struct bytes argv = event->text;

	switch (event->kind) {
	case EVENT_JOB_START:
		call->origin_ns = event->job_start.monotonic_ns;
		return false;
	case EVENT_JOB_END:
		return false;
	case EVENT_GAP:
		survey->has_gap[gap_kind_of(event)] = true;
		return false;
	case EVENT_SAMPLED:
		join->remote_sampled = *event;
		return false;
	case EVENT_ARGV:
		survey->becomes |=
			text_is_one_of(text_basename(text_take_until(&argv, '\0')), BECOMERS);
		return true;
	default:
		return true;
	}
}

static void stash_local(struct join *join, const struct event *event)
{
	struct numbering *numbering = &join->numbering;

	callers_add(&join->callers, event);
	numbering->last_track = (track_id)max64(numbering->last_track, event->track);
	if (event->kind == EVENT_SAMPLED && !numbering->sampled.kind)
		numbering->sampled = *event;
	if (event->kind == EVENT_SAMPLE) {
		join->sample_count++;
		join->period_sum = add_known(join->period_sum, event->sample.period);
	}
	stash_add(&join->local_records, event, join->last_ns);
	join->last_ns = event->time;
}

static void stash_gap(struct join *join, const struct event *command, enum gap_kind kind,
		      const char *reason)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event gap = gap_event(command->time, kind, 1, reason, &text);
	struct bytes rest = command->text, host = text_take_until(&rest, '\0');

	buffer_append(&text, host.data, host.size);
	buffer_append_byte(&text, '\0');
	gap.track = command->track;
	gap.text = buffer_bytes(&text);
	stash_local(join, &gap);
}

/* A host's own words are never kept, so a kind that has no fixed message needs one here. */
static const char *what_was_missed(enum gap_kind kind)
{
	if (kind == GAP_PROBE_UNAVAILABLE)
		return "what scans cannot see, since the probe did not load there";
	return gap_kinds[kind].message ?: gap_kinds[kind].name;
}

static void stash_gaps(struct join *join, const struct event *command, const struct survey *survey)
{
	if (survey->check.problem)
		stash_gap(join, command, GAP_REMOTE_DAMAGED, survey->check.problem);
	if (survey->becomes)
		stash_gap(join, command, GAP_REMOTE_BECOME,
			  "under `become`, only scans saw what ran there");
	for (enum gap_kind kind = 0; kind < GAP_UNKNOWN; kind++)
		if (survey->has_gap[kind] && !is_expected(kind, survey->becomes))
			stash_gap(join, command, GAP_REMOTE_PARTIAL, what_was_missed(kind));
}

static void stash_command(struct join *join, const struct event *command)
{
	struct remote_call call = callers_find_call(&join->callers, command);
	struct bytes text = command->text, host = text_take_until(&text, '\0');
	/* The reader takes the records out of one that is a compression bomb. */
	struct survey survey = { .check.problem = text.size ? NULL : REMOTE_TOO_LARGE };
	struct event event = { 0 };

	host.size = (size_t)min64((int64_t)host.size, LONGEST_HOST);
	call.host = strings_intern(&join->hosts, host);
	call.origin_ns = UNKNOWN;
	call.offset = scratch_log_size(&join->remote_records);
	for (struct cursor records = cursor_over(text); records.left && !survey.check.problem;) {
		if (!record_decode(&records, event.time, &event)) {
			survey.check.problem = REMOTE_MALFORMED;
		} else if (remote_check_event(&survey.check, &event) &&
			   survey_event(join, &survey, &call, &event)) {
			stash_add(&join->remote_records, &event, call.length_ns);
			call.length_ns = event.time;
		}
	}
	call.end_offset = scratch_log_size(&join->remote_records);
	vector_push(&join->calls, call);
	stash_gaps(join, command, &survey);
}

/* The job's own definition may come after a remote sample, or never. */
static void define_sampled(struct join *join)
{
	struct numbering *numbering = &join->numbering;
	struct event *sampled = &numbering->sampled;

	numbering->mean_period = scale64(join->period_sum, 1, join->sample_count)
					 ?: known_or(sampled->sampled.interval_ns, 0);
	if (!join->remote_sampled.kind)
		return;
	if (!sampled->kind) {
		*sampled = join->remote_sampled;
		sampled->sampled.number = sampled->sampled.is_clock = 1;
	}
	*sampled = (struct event){ 0, EVENT_SAMPLED, TRACK_JOB, bytes_of("python-cpu"),
				   .sampled = sampled->sampled };
	event_queue_add(&join->out, sampled);
}

/* `batch` is the first, which begins with the job's start. */
static struct error *read_through(struct join *join, struct batch batch)
{
	struct error *error = NULL;

	event_queue_add(&join->out, batch.events);
	for (size_t i = 1; !error && batch.count; i = 0) {
		for (; i < batch.count; i++) {
			const struct event *event = &batch.events[i];

			if (event->kind == EVENT_REMOTE_COMMAND)
				stash_command(join, event);
			else
				stash_local(join, event);
		}
		error = join->recording->read(join->recording, &batch);
	}
	callers_deinit(&join->callers);
	remote_calls_place(&join->calls);
	define_sampled(join);
	join->streams = xcalloc(join->calls.count, sizeof(struct stream *));
	join->local.reader = (struct stash_reader){ &join->local_records, 0,
						    scratch_log_size(&join->local_records) };
	join->has_local_event = stash_reader_next(&join->local.reader);
	return error;
}

static void stream_deinit(struct stream *stream)
{
	part_deinit(&stream->part);
	stash_reader_deinit(&stream->reader);
}

static int64_t next_time_of(const struct stream *stream)
{
	return part_time_of(&stream->part, stream->reader.event.time);
}

static void advance(struct join *join, uint32_t id)
{
	struct stream *stream = join->streams[id];

	if (stash_reader_next(&stream->reader)) {
		heap_push(&join->under_way, (double)next_time_of(stream), id);
		return;
	}
	part_end(&stream->part, &join->numbering);
	stream_deinit(stream);
	free(stream);
	join->streams[id] = NULL;
}

static void begin_call(struct join *join)
{
	uint32_t id = (uint32_t)join->next_call++;
	const struct remote_call *call = &join->calls.items[id];

	join->streams[id] = xcalloc(1, sizeof(struct stream));
	*join->streams[id] =
		(struct stream){ { call, strings_get(&join->hosts, call->host) },
				 { &join->remote_records, call->offset, call->end_offset } };
	advance(join, id);
}

/* The analysis needs most memory after the last event, while its source is still open. */
static void end_merge(struct join *join)
{
	join->has_ended = true;
	stack_table_deinit(&join->numbering.stack_table);
	scratch_log_deinit(&join->local_records);
	scratch_log_deinit(&join->remote_records);
	stream_deinit(&join->local);
	vector_for_each(entry, &join->under_way) {
		stream_deinit(join->streams[entry->id]);
		free(join->streams[entry->id]);
	}
	vector_deinit(&join->under_way);
	vector_deinit(&join->calls);
	strings_deinit(&join->hosts);
	free(join->streams);
}

/* Of events at one time the local ones come first, so that a command's ssh is there before it. */
static void take_earliest(struct join *join)
{
	int64_t local_ns = join->has_local_event ? next_time_of(&join->local) : INT64_MAX;
	int64_t remote_ns = join->under_way.count
				    ? next_time_of(join->streams[join->under_way.items->id])
				    : INT64_MAX;

	if (join->next_call < join->calls.count &&
	    join->calls.items[join->next_call].start_ns <= min64(local_ns, remote_ns)) {
		begin_call(join);
	} else if (remote_ns < local_ns) {
		uint32_t id = heap_pop(&join->under_way);
		struct stream *stream = join->streams[id];

		part_translate(&stream->part, &join->numbering, stream->reader.event);
		advance(join, id);
	} else if (join->has_local_event) {
		part_translate(&join->local.part, &join->numbering, join->local.reader.event);
		join->has_local_event = stash_reader_next(&join->local.reader);
	} else {
		end_merge(join);
	}
}

static struct error *read_joined(struct source *source, struct batch *batch)
{
	struct join *join = CONTAINER_OF(source, struct join, source);

	while (join->out.events.count < BATCH_SIZE && !join->has_ended)
		take_earliest(join);
	*batch = event_queue_take(&join->out);
	return NULL;
}

static struct error *read_plain(struct source *source, struct batch *batch)
{
	struct source *recording = CONTAINER_OF(source, struct join, source)->recording;

	return recording->read(recording, batch);
}

static struct error *read_first(struct source *source, struct batch *batch)
{
	struct error *error = read_plain(source, batch);

	source->read = read_plain;
	if (error || !batch->count || batch->events->kind != EVENT_JOB_START ||
	    !(known_or(batch->events->job_start.sources, 0) & CAPTURE_REMOTE))
		return error;
	source->read = read_joined;
	return read_through(CONTAINER_OF(source, struct join, source), *batch)
		       ?: read_joined(source, batch);
}

static void destroy(struct source *source)
{
	struct join *join = CONTAINER_OF(source, struct join, source);

	source_destroy(join->recording);
	event_queue_deinit(&join->out);
	if (!join->has_ended)
		end_merge(join);
	free(join);
}

struct source *source_with_remote_commands(struct source *recording)
{
	struct join *join = xcalloc(1, sizeof(*join));

	*join = (struct join){ *recording, recording, .local_records = SCRATCH_LOG_EMPTY,
			       .remote_records = SCRATCH_LOG_EMPTY };
	join->source.read = read_first;
	join->source.destroy = destroy;
	join->numbering.stack_table.out = &join->out;
	join->numbering.last_track = 1; /* the root's, even if its start is lost */
	return &join->source;
}
