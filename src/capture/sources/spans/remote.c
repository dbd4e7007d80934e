#include "capture/sources/spans/remote.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "capture/privacy/masking.h"
#include "model/gap.h"
#include "store/format.h"
#include "store/remote.h"

/* Far more than any playbook has forks. */
#define MOST_OPEN_CALLS 4096

struct storing {
	struct tracker *tracker;
	bool is_private;
	bool withholds_names;
	struct buffer out;
	int64_t time; /* of the last record in it */
	struct buffer text;
	struct buffer masked;
};

static void append_masked_item(const struct tracker *tracker, struct bytes text, struct buffer *out)
{
	if (tracker->argv_policy == ARGV_FULL)
		buffer_append(out, text.data, text.size);
	else
		mask_text(tracker->masker, TEXT_PROSE, text, out);
	buffer_append_byte(out, '\0');
}

static void store_gap(struct tracker *tracker, const struct remote_call *call, enum gap_kind kind,
		      struct bytes reason)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event event = tracker_event(tracker, EVENT_GAP, call->caller);

	buffer_printf(&text, "%s%c", gap_kinds[kind].name, '\0');
	masker_set_learning(tracker->masker, false);
	append_masked_item(tracker, reason, &text);
	masker_set_learning(tracker->masker, true);
	append_masked_item(tracker, call->host, &text);
	event.gap.count = 1;
	event.text = buffer_bytes(&text);
	tracker_emit(tracker, &event);
}

void remote_store_gap(struct tracker *tracker, const struct remote_call *call, struct bytes reason)
{
	store_gap(tracker, call, GAP_REMOTE_UNRECORDED, reason);
}

void open_calls_add(struct open_calls *calls, const struct remote_call *call)
{
	struct open_call open = { call->span };

	if (calls->list.count == MOST_OPEN_CALLS)
		return;
	open.host = xasprintf("%.*s", (int)call->host.size, call->host.data ?: "");
	vector_push(&calls->list, open);
}

/* A task makes one call at a time on a host. */
void open_calls_remove(struct open_calls *calls, const struct remote_call *call)
{
	vector_for_each(open, &calls->list) {
		if (open->span == call->span) {
			free(open->host);
			*open = calls->list.items[--calls->list.count];
			return;
		}
	}
}

void open_calls_store_gaps(const struct open_calls *calls, struct tracker *tracker)
{
	vector_for_each(open, &calls->list)
		remote_store_gap(tracker, &(struct remote_call){ .host = bytes_of(open->host) },
				 bytes_of("Ansible was stopped while a command was running"));
}

void open_calls_deinit(struct open_calls *calls)
{
	vector_for_each(open, &calls->list)
		free(open->host);
	vector_deinit(&calls->list);
}

/* The helper was told to do all this, but only we can be sure that it is done. */
static void withhold_names(struct event *event)
{
	struct bytes list = event->text, first = text_take_until(&list, '\0');

	switch (event->kind) {
	case EVENT_OBJECT:
		event->object.is_withheld = event->object.is_withheld == 1 || event->text.size;
		event->object.size_bytes = UNKNOWN;
		event->text.size = 0;
		break;
	case EVENT_CALLS:
		if (event->calls.bytes < LEAST_PRIVATE_BYTES)
			event->calls.bytes = UNKNOWN;
		break;
	case EVENT_MODULE:
		event->text = text_basename(first);
		break;
	case EVENT_FRAME:
		event->text = event->frame.kind == FRAME_THREAD || event->frame.kind == FRAME_JIT
				      ? bytes_of("[private]")
				      : first;
		break;
	case EVENT_CWD:
	case EVENT_SCHED:
	case EVENT_PEER:
	case EVENT_THREAD_USAGE:
		event->text.size = 0;
		break;
	default:
		break;
	}
}

static void mask_argv(struct storing *storing, struct event *event)
{
	struct bytes argv = event->text, program = text_take_until(&argv, '\0');

	storing->tracker->private_spans.withheld +=
		storing->is_private && event->argv.origin == ARGV_CALLER;
	if (storing->is_private)
		event->text = text_basename(text_take_until(&program, ' '));
	event->text = tracker_storable_argv(storing->tracker, event->text,
					    storing->is_private ? ARGV_NONE
								: storing->tracker->argv_policy);
}

/* A local function's name comes from a file, and is not masked. This one could be anything. */
static void mask_names(struct storing *storing, struct event *event)
{
	struct bytes rest = event->text, name;

	if (event->kind == EVENT_FRAME || event->kind == EVENT_SAMPLED) {
		name = text_take_until(&rest, '\0');
		storing->text.size = 0;
		append_masked_item(storing->tracker, name, &storing->text);
		storing->text.size -= event->kind == EVENT_SAMPLED;
		buffer_append(&storing->text, rest.data, rest.size);
		event->text = buffer_bytes(&storing->text);
	}
	masking_apply(storing->tracker->masker, event, &storing->masked);
}

static void add_event(void *context, struct event *event)
{
	struct storing *storing = context;

	if (storing->withholds_names)
		withhold_names(event);
	if (event->kind == EVENT_ARGV)
		mask_argv(storing, event);
	else if (event->text.size && storing->tracker->argv_policy != ARGV_FULL)
		mask_names(storing, event);
	record_encode(&storing->out, event, storing->time);
	storing->time = event->time;
}

/* Only a file in memory has seals. To read any other could hold the recorder up. */
static const char *read_recording(int fd, struct buffer *out)
{
	struct stat status;

	if (fcntl(fd, F_GET_SEALS) < 0 || fstat(fd, &status))
		return "the recorder could not receive it";
	if (status.st_size > REMOTE_MOST_PACKED)
		return REMOTE_TOO_LARGE;
	size_t size = (size_t)status.st_size;

	out->size = (size_t)max64(pread(fd, buffer_reserve(out, size), size, 0), 0);
	return NULL;
}

void remote_store(struct tracker *tracker, const struct remote_call *call, int fd)
{
	AUTO(buffer_deinit) struct buffer recording = { 0 };
	const struct span_node *span = private_spans_node(tracker, call->span);
	struct storing storing = { tracker,
				   !span || span->is_private ||
					   private_spans_withholds_names(tracker, call->caller) };
	struct event event = tracker_event(tracker, EVENT_REMOTE_COMMAND, call->caller);

	storing.withholds_names = storing.is_private || tracker->argv_policy == ARGV_NONE;
	append_masked_item(tracker, call->host, &storing.out);
	size_t host_size = storing.out.size;

	/* A host must not be able to fill the masker, or to choose what it hides from now on. */
	masker_set_learning(tracker->masker, false);
	const char *problem =
		read_recording(fd, &recording)
			?: remote_unpack(buffer_bytes(&recording), add_event, &storing);

	masker_set_learning(tracker->masker, true);
	event.remote_command.span = span ? call->span : UNKNOWN;
	event.remote_command.age_ns = max64(tracker->now_ns - call->end_ns, 0);
	event.remote_command.call_ns = call->length_ns;
	event.text = buffer_bytes(&storing.out);
	/* Each mask may be longer than what it hides. */
	if (storing.out.size > CHUNK_SIZE_LIMIT - 2 * MIB)
		problem = REMOTE_TOO_LARGE;
	else if (storing.out.size > host_size)
		tracker_emit(tracker, &event);
	if (problem)
		store_gap(tracker, call, GAP_REMOTE_DAMAGED, bytes_of(problem));
	buffer_deinit(&storing.out);
	buffer_deinit(&storing.text);
	buffer_deinit(&storing.masked);
}
