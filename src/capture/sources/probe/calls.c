/* Turns the probe's timed calls, and its reports of threads, into events. */
#include <limits.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/sources/fds/socket_name.h"
#include "capture/sources/peers/source.h"
#include "capture/sources/probe/source.h"

/* What a failed try counts as, towards the wait that makes a name worth storing. */
#define TRY_NS (5 * MILLISECOND)

void probe_track_begin(struct sources *sources, struct event_queue *gaps)
{
	tracker_reserve_state(sources->tracker, CAPTURE_PROBE, sizeof(struct probe_state));
}

static int64_t amount(int64_t from_job)
{
	return from_job < 0 ? UNKNOWN : from_job;
}

/* The name of a socket is put in `address`. */
static struct object_use use_of(const struct wire_calls *calls, struct bytes text,
				struct buffer *address)
{
	bool is_socket = object_is_socket(calls->kind);

	if (is_socket)
		socket_name_append(address, text);
	struct object_use use = {
		.ref = { calls->kind, calls->writes == 1, calls->device, calls->inode,
			 amount(calls->size_bytes) },
		.name = is_socket ? buffer_bytes(address) : text_take_until(&text, '\0'),
		.waited_ns = calls->total_ns,
		.bytes = amount(calls->bytes),
	};

	/* Tries take no time, but whoever repeats one is waiting in between. */
	if (calls->outcome == OUTCOME_FAILED && calls->kind != OBJECT_FOLDER)
		use.waited_ns = max64(calls->total_ns, calls->count * TRY_NS);
	if (use.name.size > PATH_MAX)
		use.ref.kind = OBJECT_UNKNOWN;
	return use;
}

static bool is_well_formed(const struct wire_calls *calls)
{
	return calls->call > CALL_UNKNOWN && calls->call < CALL_END &&
	       calls->outcome < OUTCOME_PENDING && calls->slot < WIRE_SLOTS && calls->count &&
	       calls->total_ns >= 0 && calls->age_ns >= 0;
}

void probe_note_calls(struct sources *sources, const struct wire_message *message, int64_t time_ns,
		      struct bytes text)
{
	AUTO(buffer_deinit) struct buffer address = { 0 };
	const struct wire_calls *calls = &message->calls;

	if (is_well_formed(calls))
		peers_note_calls(sources, &(struct timed_calls){
						  .time_ns = time_ns,
						  .pid = message->pid,
						  .fd = calls->fd,
						  .call = calls->call,
						  .outcome = calls->outcome,
						  .use = use_of(calls, text, &address),
						  .credentials_pid = calls->peer,
					  });
}

void probe_track_calls(struct sources *sources, const struct tracked *process,
		       const struct tracked *thread, const struct wire_message *message,
		       struct bytes text)
{
	struct tracker *tracker = sources->tracker;
	const struct wire_calls *calls = &message->calls;

	sources->probe->malformed += !is_well_formed(calls);
	if (!thread || !is_well_formed(calls))
		return;
	AUTO(buffer_deinit) struct buffer address = { 0 };
	struct probe_state *state = tracker_state(tracker, thread, CAPTURE_PROBE);
	const struct tracked *waker =
		calls->waker > 0 ? tracker_recall(tracker, calls->waker) : NULL;
	struct event event = tracker_event(tracker, EVENT_CALLS, thread);

	if (calls->kind != WIRE_OBJECT_AS_BEFORE)
		state->objects[calls->slot] =
			tracker_object(tracker, process, use_of(calls, text, &address));
	event.calls.call = calls->call;
	event.calls.outcome = calls->outcome;
	event.calls.object = state->objects[calls->slot] ?: UNKNOWN;
	event.calls.count = calls->count;
	event.calls.age_ns = min64(calls->age_ns, event.time);
	event.calls.total_ns = min64(calls->total_ns, event.calls.age_ns);
	if (calls->bytes >= LEAST_PRIVATE_BYTES || tracker_may_name_for(tracker, process))
		event.calls.bytes = amount(calls->bytes);
	event.calls.cpu_ns = amount(known_or(message->thread_cpu_ns, message->cpu_ns));
	if (waker && waker != thread && waker->pid == thread->pid) {
		event.calls.waker = waker->track;
		event.calls.wake_age_ns = clamp64(calls->wake_age_ns, 0, event.calls.age_ns);
	}
	tracker_emit(tracker, &event);
}

void probe_track_thread(struct tracker *tracker, const struct tracked *process,
			const struct wire_message *message)
{
	bool starts = message->kind == WIRE_THREAD_START;
	const struct tracked *creator =
		starts ? tracker_find(tracker, (pid_t)message->thread.creator) : NULL;
	int64_t age_ns =
		starts ? clamp64(message->thread.age_ns, 0, tracker->now_ns - process->born_ns) : 0;
	struct tracked *thread = tracker_find_or_start_thread(
		tracker, message->tid, creator && creator->pid == process->pid ? creator : process,
		age_ns);

	if (starts || !thread || thread == process || thread->is_followed)
		return;
	tracker_thread_usage(tracker, thread, amount(message->thread_cpu_ns), UNKNOWN, NO_BYTES);
	tracker_retire(tracker, thread);
}
