/* Imports Trace Event JSON, as docs/reference/traces.md describes. */
#include "import/trace_event/trace_event.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/units.h"
#include "import/trace_event/clang.h"
#include "import/trace_event/threads.h"
#include "model/gap.h"

#define BATCH_SIZE 256
/* No machine has been up for 31 years, so a later time is from the wall clock. */
#define EARLIEST_UNIX_NS (1000000000 * SECOND)

struct trace {
	struct source source;
	struct trace_threads threads;
	struct trace_json_result result;
	VECTOR(struct event) batch;
	struct buffer gap_text;
	struct buffer text; /* at most one event of a batch has its text here */
	bool has_begun, has_ended;

	size_t thread; /* whose slices are being sent */
	size_t sent;   /* of those, and then of the points of flows */
	track_id track;
	uint32_t *label_numbers; /* two for each string: as a thread's label, and as an async one */
	uint32_t label_count;
	VECTOR(int64_t) open_ends_ns; /* of the last slice sent, and those around it */
};

static struct event *emit(struct trace *trace, enum event_kind kind, int64_t time, track_id track)
{
	size_t index = vector_push(&trace->batch, event_of(kind, time, track));

	return &trace->batch.items[index];
}

static int64_t start_unix_ns(const struct trace *trace)
{
	int64_t first_ns = trace->threads.first_ns;

	if (first_ns > trace->threads.last_ns)
		return UNKNOWN;
	if (first_ns >= EARLIEST_UNIX_NS)
		return first_ns;
	return is_known(trace->result.origin_unix_ns)
		       ? max64(trace->result.origin_unix_ns + first_ns, UNKNOWN)
		       : UNKNOWN;
}

static void describe_damage(struct buffer *out, const struct trace *trace)
{
	const struct trace_json_result *result = &trace->result;
	int64_t unmatched = trace->threads.unmatched_count;

	buffer_append_string(out, "what could not be read:");
	if (trace->threads.was_damaged)
		buffer_append_string(out, " parts of the recording that this was exported from;");
	if (unmatched)
		buffer_printf(out, " %s end %s no begin;", format_count(unmatched).text,
			      plural(unmatched, "event that matches", "events that match"));
	if (result->malformed_count)
		buffer_printf(
			out,
			" %s %s without a usable ph, ts, dur or id, first before byte %" PRId64 ";",
			format_count(result->malformed_count).text,
			plural(result->malformed_count, "event", "events"),
			result->malformed_offset);
	if (result->broken_count)
		buffer_printf(out, " %s %s of invalid JSON, first at byte %" PRId64 ";",
			      format_count(result->broken_count).text,
			      plural(result->broken_count, "stretch", "stretches"),
			      result->broken_offset);
	out->data[out->size - 1] = '\0';
}

static void emit_opening(struct trace *trace)
{
	const struct trace_json_result *result = &trace->result;
	AUTO(buffer_deinit) struct buffer damage = { 0 };
	struct event *event = emit(trace, EVENT_JOB_START, 0, TRACK_JOB);

	event->job_start.unix_ns = start_unix_ns(trace);
	event->job_start.only_slices = 1;

	describe_damage(&damage, trace);
	vector_push(&trace->batch, gap_event(0, GAP_EVENTS_IGNORED, trace->threads.ignored_count,
					     NULL, &trace->gap_text));
	vector_push(&trace->batch,
		    gap_event(0, GAP_DAMAGED,
			      trace->threads.unmatched_count + result->malformed_count +
				      result->broken_count + trace->threads.was_damaged,
			      damage.data, &trace->text));
	trace->has_begun = true;
}

static void append_attribute(struct trace *trace, const char *key, string_id value)
{
	if (value != NO_ID)
		buffer_printf(&trace->text, "%s=%s%c", key,
			      strings_get(&trace->threads.strings, value).data, '\0');
}

static void emit_thread(struct trace *trace, struct trace_thread *thread)
{
	struct trace_process *process = &trace->threads.processes.items[thread->process];

	if (!process->track) {
		process->track = ++trace->track;
		emit(trace, EVENT_PROCESS_START, 0, process->track)->start.kernel_id = process->pid;
		emit(trace, EVENT_EXEC, 0, process->track)->text =
			strings_get(&trace->threads.strings, process->name);
	}
	struct event *event = emit(trace, EVENT_THREAD_START, 0, ++trace->track);

	thread->track = trace->track;
	append_attribute(trace, "name", thread->name);
	append_attribute(trace, "host", thread->host);
	event->text = buffer_bytes(&trace->text);
	event->start.creator = process->track;
	event->start.kernel_id = thread->tid;
}

/* A slice that only overlaps another is beside it, not inside. So are two tasks of one host. */
static int64_t push_open_slice(struct trace *trace, const struct trace_slice *slice)
{
	size_t *depth = &trace->open_ends_ns.count;

	if (!trace->sent || slice->key != slice[-1].key || slice->flags & SLICE_TASK)
		*depth = 0;
	while (*depth &&
	       trace->open_ends_ns.items[*depth - 1] < max64(slice->end_ns, slice->start_ns + 1))
		--*depth;
	return (int64_t)vector_push(&trace->open_ends_ns, slice->end_ns);
}

static int64_t number_label(struct trace *trace, const struct trace_slice *slice)
{
	uint32_t *number =
		&trace->label_numbers[(size_t)slice->label * 2 + !(slice->flags & SLICE_ASYNC)];

	if (!*number)
		*number = ++trace->label_count;
	return *number - 1;
}

static void emit_slices(struct trace *trace, struct trace_thread *thread)
{
	if (!trace->sent && thread->slices.count)
		emit_thread(trace, thread);
	for (; trace->sent < thread->slices.count && trace->batch.count < BATCH_SIZE;
	     trace->sent++) {
		const struct trace_slice *slice = &thread->slices.items[trace->sent];
		struct event *event = emit(trace, EVENT_SLICE, 0, trace->track);

		event->text = strings_get(&trace->threads.strings, slice->label);
		event->slice.start_ns = slice->start_ns - trace->threads.first_ns;
		event->slice.end_ns = slice->end_ns - trace->threads.first_ns;
		event->slice.depth = push_open_slice(trace, slice);
		event->slice.flags = slice->flags;
		event->slice.role = slice->role;
		event->slice.label = number_label(trace, slice);
	}
	if (trace->sent < thread->slices.count)
		return;
	vector_deinit(&thread->slices); /* as the analysis grows, we shrink */
	trace->thread++;
	trace->sent = 0;
}

static void emit_flows(struct trace *trace)
{
	const struct trace_threads *threads = &trace->threads;

	for (; trace->sent < threads->flows.points.count && trace->batch.count < BATCH_SIZE;
	     trace->sent += 2) {
		const struct flow_point *from = &threads->flows.points.items[trace->sent],
					*to = from + 1;
		track_id sender = threads->all.items[from->thread].track;
		track_id receiver = threads->all.items[to->thread].track;

		/* A thread that has no slice has no track. */
		if (!sender || !receiver)
			continue;
		struct event *event = emit(trace, EVENT_FLOW, 0, receiver);

		event->flow.sender = sender;
		event->flow.sent_ns = min64(from->leaves_ns, to->time_ns) - threads->first_ns;
		event->flow.received_ns = to->time_ns - threads->first_ns;
		event->flow.is_for_next = to->is_for_next;
	}
}

static void emit_closing(struct trace *trace)
{
	const struct trace_threads *threads = &trace->threads;
	bool is_complete =
		trace->result.is_closed && !threads->has_unfinished_task && !threads->was_cut_short;
	int64_t end_ns =
		threads->first_ns < threads->last_ns ? threads->last_ns - threads->first_ns : 0;

	if (is_complete)
		emit(trace, EVENT_JOB_END, end_ns, TRACK_JOB)->job_end.status = threads->status;
	else
		emit(trace, EVENT_TICK, end_ns, TRACK_JOB);
	trace_threads_deinit(&trace->threads); /* before the analysis needs most memory */
	trace->has_ended = true;
}

static struct error *trace_read(struct source *source, struct batch *batch)
{
	struct trace *trace = CONTAINER_OF(source, struct trace, source);

	trace->batch.count = trace->text.size = 0;
	if (!trace->has_begun)
		emit_opening(trace);
	while (!trace->batch.count && trace->thread < trace->threads.all.count)
		emit_slices(trace, &trace->threads.all.items[trace->thread]);
	if (!trace->batch.count)
		emit_flows(trace);
	if (!trace->batch.count && !trace->has_ended)
		emit_closing(trace);
	*batch = (struct batch){ trace->batch.items, trace->batch.count };
	return NULL;
}

static void trace_destroy(struct source *source)
{
	struct trace *trace = CONTAINER_OF(source, struct trace, source);

	trace_threads_deinit(&trace->threads);
	vector_deinit(&trace->batch);
	vector_deinit(&trace->open_ends_ns);
	buffer_deinit(&trace->gap_text);
	buffer_deinit(&trace->text);
	free(trace->label_numbers);
	free(trace);
}

static struct trace *trace_allocate(void)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));

	trace->source =
		(struct source){ "trace-json", SOURCE_CLOCK_MONOTONIC, trace_read, trace_destroy };
	trace_threads_init(&trace->threads);
	return trace;
}

/* Takes over `trace`, which has been read with that `error`. */
static struct error *trace_finish(struct trace *trace, struct error *error, struct source **result)
{
	if (error) {
		trace_destroy(&trace->source);
		return error;
	}
	trace_threads_pair(&trace->threads);
	trace->label_numbers = xcalloc(trace->threads.strings.ends.count, 2 * sizeof(uint32_t));
	*result = &trace->source;
	return NULL;
}

static struct error *trace_create(struct input *input, struct source **result)
{
	struct trace *trace = trace_allocate();

	trace->threads.unit_name = clang_unit_name(text_basename(bytes_of(input_name(input))));
	struct error *error = trace_json_read(input, &trace->threads.sink, &trace->result);

	input_destroy(input);
	return trace_finish(trace, error, result);
}

struct error *trace_open_parts(char *const *paths, size_t count, const struct open_options *options,
			       struct source **result)
{
	struct trace *trace = trace_allocate();
	struct trace_json_result *sum = &trace->result;
	struct error *error = NULL;

	*sum = (struct trace_json_result){ .is_closed = true, .origin_unix_ns = UNKNOWN };
	for (size_t i = 0; i < count && !error; i++) {
		struct trace_json_result part = { 0 };

		error = trace_threads_read(&trace->threads, paths[i], options, &part);
		sum->is_closed &= part.is_closed;
		sum->malformed_count += part.malformed_count;
		sum->malformed_offset = sum->malformed_offset ?: part.malformed_offset;
		sum->broken_count += part.broken_count;
		sum->broken_offset = sum->broken_offset ?: part.broken_offset;
	}
	return trace_finish(trace, error, result);
}

const struct importer trace_event_importer = {
	.name = "Trace Event JSON",
	.is_text = true,
	.recognises = trace_json_may_start,
	.create = trace_create,
	.folder = &trace_folder_format,
};
