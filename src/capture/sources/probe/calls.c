/* Turns the probe's timed calls, and its reports of threads, into events. */
#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/sources/probe/source.h"

/* What a failed try counts as, towards the wait that makes a name worth storing. */
#define TRY_NS (5 * MILLISECOND)

struct address_name {
	char text[sizeof(struct sockaddr_un)];
};

struct thread_state {
	int64_t objects[WIRE_SLOTS]; /* that each slot's last message had, or 0 */
};

void probe_track_begin(struct sources *sources, struct event_queue *gaps)
{
	tracker_reserve_state(sources->tracker, CAPTURE_PROBE, sizeof(struct thread_state));
}

static struct bytes name_of_address(struct bytes raw, struct address_name *name)
{
	union {
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_un local;
	} address = { 0 };
	size_t size = (size_t)min64((int64_t)raw.size, sizeof(address.local));
	const char *path = address.local.sun_path;
	char host[INET6_ADDRSTRLEN];

	memcpy(&address, raw.data, size);
	if (address.local.sun_family == AF_UNIX && size > sizeof(sa_family_t)) {
		bool is_abstract = !path[0];

		snprintf(name->text, sizeof(name->text), "%s%.*s", is_abstract ? "@" : "",
			 (int)(size - sizeof(sa_family_t) - is_abstract), path + is_abstract);
	} else if (address.ipv4.sin_family == AF_INET) {
		snprintf(name->text, sizeof(name->text), "%s:%d",
			 inet_ntop(AF_INET, &address.ipv4.sin_addr, host, sizeof(host)),
			 ntohs(address.ipv4.sin_port));
	} else if (address.ipv6.sin6_family == AF_INET6) {
		/* Both ends of a connection must give it the same name. */
		bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address.ipv6.sin6_addr);

		inet_ntop(is_ipv4 ? AF_INET : AF_INET6,
			  address.ipv6.sin6_addr.s6_addr + 12 * is_ipv4, host, sizeof(host));
		snprintf(name->text, sizeof(name->text), is_ipv4 ? "%s:%d" : "[%s]:%d", host,
			 ntohs(address.ipv6.sin6_port));
	} else {
		return bytes_of("");
	}
	return bytes_of(name->text);
}

static int64_t amount(int64_t from_job)
{
	return from_job < 0 ? UNKNOWN : from_job;
}

static int64_t object_of(struct tracker *tracker, const struct tracked *process,
			 const struct wire_calls *calls, struct bytes text)
{
	bool is_socket = calls->kind == OBJECT_UNIX || calls->kind == OBJECT_TCP ||
			 calls->kind == OBJECT_UDP;
	struct address_name address;
	struct object_use use = {
		.ref = { calls->kind, calls->writes == 1, calls->device, calls->inode,
			 amount(calls->size_bytes) },
		.name = is_socket ? name_of_address(text, &address) : text_take_until(&text, '\0'),
		.waited_ns = calls->total_ns,
		.bytes = amount(calls->bytes),
	};

	/* Tries take no time, but whoever repeats one is waiting in between. */
	if (calls->outcome == OUTCOME_FAILED && calls->kind != OBJECT_FOLDER)
		use.waited_ns = max64(calls->total_ns, calls->count * TRY_NS);
	return use.name.size <= PATH_MAX ? tracker_object(tracker, process, use) : UNKNOWN;
}

static bool is_well_formed(const struct wire_calls *calls)
{
	return calls->call > CALL_UNKNOWN && calls->call < CALL_END &&
	       calls->outcome < OUTCOME_PENDING && calls->slot < WIRE_SLOTS && calls->count &&
	       calls->total_ns >= 0 && calls->age_ns >= 0;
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
	struct thread_state *state = tracker_state(tracker, thread, CAPTURE_PROBE);
	const struct tracked *waker =
		calls->waker > 0 ? tracker_recall(tracker, calls->waker) : NULL;
	struct event event = tracker_event(tracker, EVENT_CALLS, thread);

	if (calls->kind != WIRE_OBJECT_AS_BEFORE)
		state->objects[calls->slot] = object_of(tracker, process, calls, text);
	event.calls.call = calls->call;
	event.calls.outcome = calls->outcome;
	event.calls.object = state->objects[calls->slot] ?: UNKNOWN;
	event.calls.count = calls->count;
	event.calls.age_ns = min64(calls->age_ns, event.time);
	event.calls.total_ns = min64(calls->total_ns, event.calls.age_ns);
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
