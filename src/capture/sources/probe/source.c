#include "capture/sources/probe/source.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/system/seccomp.h"
#include "capture/sampling/sampling.h"
#include "capture/sources/perf/source.h"

static bool is_well_formed(const struct wire_message *message, size_t size)
{
	return message->size == size && message->version == WIRE_VERSION && message->pid > 0 &&
	       message->time_ns >= 0 &&
	       (message->kind != WIRE_FORK ||
		(message->fork.began_ns >= 0 && message->fork.began_ns <= message->time_ns));
}

static void add_message(void *context, char *bytes, size_t size)
{
	struct sources *sources = context;
	struct probe_source *probe = sources->probe;
	struct bytes record = { bytes, size };
	struct wire_message *message = (void *)bytes;

	if (size >= sizeof(*message))
		sender_clocks_convert(&probe->clocks, message);
	if (size < sizeof(*message) || !is_well_formed(message, size)) {
		probe->malformed++;
		return;
	}
	/* A sender must not park its messages in the future. */
	int64_t present_ns = clock_ns(CLOCK_MONOTONIC);

	probe->lost_by_senders += message->lost_before;
	probe->is_perf_wanted |= message->kind == WIRE_PERF_WANTED;
	probe->has_lost_sight |=
		(message->kind == WIRE_EXEC && message->exec.visibility > WIRE_VISIBLE) ||
		(message->kind == WIRE_FORK && message->fork.visibility > WIRE_VISIBLE);
	if (message->kind == WIRE_SECRETS) {
		masker_learn_variables(sources->masker, text_after(record, sizeof(*message)));
		return;
	}
	/* Another user could name a setuid process of the job, and have us read its memory. */
	if (sources->sampling && !sources->user)
		sampling_note_message(sources->sampling, message,
				      text_after(record, sizeof(*message)));
	if (message->kind == WIRE_FORK)
		sources_push(sources, LIVE_PROBE, PROBE_FORK_BEGIN,
			     min64(message->fork.began_ns, present_ns), BYTES_AT(message),
			     NO_BYTES);
	sources_push(sources, LIVE_PROBE, PROBE_MESSAGE, min64(message->time_ns, present_ns),
		     record, NO_BYTES);
	if (message->kind == WIRE_TEST)
		probe_note_test(probe, message);
	if (message->kind == WIRE_CALLS)
		probe_note_calls(sources, message, min64(message->time_ns, present_ns),
				 text_after(record, sizeof(*message)));
}

/* What the kernel says of the sender replaces what the sender says. */
static void add_message_from(void *context, struct sender sender, char *bytes, size_t size)
{
	struct wire_message *message = (void *)bytes;

	/* In another pid namespace, the other pids that it names mean nothing here. */
	if (message->pid != sender.pid) {
		message->tid = message->tid == message->pid ? sender.pid : 0;
		if (message->kind == WIRE_FORK)
			message->fork.child = UNKNOWN;
		if (message->kind == WIRE_REAP)
			message->reap.child = UNKNOWN;
		if (message->kind == WIRE_RECIPE)
			message->recipe.child = UNKNOWN;
		if (message->kind == WIRE_KILL)
			message->kill.target = UNKNOWN;
		if (message->kind == WIRE_CALLS)
			message->calls.peer = message->calls.waker = UNKNOWN;
		if (message->kind == WIRE_THREAD_START)
			message->thread.creator = UNKNOWN;
	}
	message->pid = sender.pid;
	message->ppid = sender.ppid;
	add_message(context, bytes, size);
}

static void drain(struct sources *sources)
{
	if (sources->probe->listener)
		listener_drain(sources->probe->listener, add_message_from, sources);
}

bool probe_source_has_lost_sight(const struct sources *sources)
{
	return sources->probe->is_root_hidden || sources->probe->has_lost_sight;
}

void probe_source_drain_ring(struct sources *sources)
{
	if (sources->probe->ring)
		ring_drain(sources->probe->ring, false, add_message, sources);
}

static void tick(struct sources *sources, bool is_last)
{
	struct probe_source *probe = sources->probe;

	if (probe->ring)
		ring_drain(probe->ring, is_last, add_message, sources);
	if (probe->overflow)
		ring_drain(probe->overflow, is_last, add_message, sources);
	if (!probe->is_perf_wanted || !perf_source_has_borrowed_memory(sources))
		return;
	perf_source_yield(sources);
	probe->notice.is_memory_borrowed = false;
	if (probe->ring)
		ring_post(probe->ring, probe->notice);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	const struct probe_source *probe = sources->probe;

	totals[GAP_PROBE_LOST] +=
		probe->lost_by_senders + ring_lost(probe->ring) + ring_lost(probe->overflow);
	totals[GAP_MALFORMED_MESSAGES] += probe->malformed + listener_malformed(probe->listener);
	totals[GAP_OUTSIDERS] += probe->outsiders + listener_refused(probe->listener);
	totals[GAP_TESTS_DROPPED] += probe->dropped_tests;
	if (sources->bpf) /* no program hides from that */
		return;
	totals[GAP_HIDDEN_STATIC] += probe->hidden[WIRE_HIDDEN_STATIC];
	totals[GAP_HIDDEN_SETUID] += probe->hidden[WIRE_HIDDEN_SETUID];
	totals[GAP_HIDDEN_ENVIRONMENT] += probe->hidden[WIRE_HIDDEN_ENVIRONMENT];
	totals[GAP_HIDDEN_FOREIGN] += probe->hidden[WIRE_HIDDEN_FOREIGN];
	totals[GAP_HIDDEN_UNREACHABLE] += probe->hidden[WIRE_HIDDEN_UNREACHABLE];
	totals[GAP_HIDDEN_SANDBOX] += probe->hidden[WIRE_HIDDEN_SANDBOX];
}

static void destroy(struct sources *sources)
{
	struct probe_source *probe = sources->probe;

	listener_destroy(probe->listener);
	ring_destroy(probe->ring);
	ring_destroy(probe->overflow);
	sender_clocks_deinit(&probe->clocks);
	preload_deinit(&probe->preload);
	map_deinit(&probe->brief_tests);
	free(probe);
}

struct probe_source *probe_source_create(struct sources *sources)
{
	static const struct live_source live = { .begin = probe_track_begin,
						 .drain = drain,
						 .tick = tick,
						 .track = probe_track_record,
						 .count_losses = count_losses,
						 .destroy = destroy };

	sources->live[LIVE_PROBE] = &live;
	if (!sources->remote)
		sources->file_sources |= CAPTURE_PROBE;
	sources->probe = xcalloc(1, sizeof(*sources->probe));
	sender_clocks_init(&sources->probe->clocks);
	return sources->probe;
}

static struct ring *create_ring(const struct sources *sources, uint64_t size)
{
	struct ring *ring = NULL;

	error_destroy(ring_create(size, &ring));
	if (ring && sources->user)
		ring_give_to(ring, user_uid(sources->user));
	return ring;
}

static struct error *find_probe(const struct sources *sources, struct preload *preload)
{
	const struct remote_options *remote = sources->remote;

	if (!remote)
		return preload_init(preload, sources->user);
	if (!remote->probe_path)
		return error_advise(
			error_create(ERROR_UNSUPPORTED, "the probe does not load on this host"),
			"Scans find what lives for long enough.");
	*preload = (struct preload){ xstrdup(remote->probe_path), remote->visibility_of };
	return NULL;
}

static struct error *open_channel(const struct sources *sources, struct probe_source *probe)
{
	if (seccomp_is_fatal(SYS_socket))
		return error_advise(error_create(ERROR_SYSTEM, "a seccomp filter forbids sockets"),
				    "Allow Unix sockets in this process's seccomp profile.");
	struct error *error = find_probe(sources, &probe->preload);

	if (error)
		return error;
	/* Either way in is enough: the ring is faster, and the socket serves more senders. */
	probe->ring = create_ring(sources, WIRE_RING_SIZE);
	probe->overflow = probe->ring ? create_ring(sources, WIRE_OVERFLOW_SIZE) : NULL;
	error = listener_create(PROTOCOL_WIRE, sources->descendants, sources->epoll_fd,
				&probe->listener);
	if (error && !probe->ring)
		return error_advise(error, "Allow System V shared memory or Unix sockets.");
	error_destroy(error);
	return NULL;
}

void probe_source_start(struct sources *sources)
{
	sources_note_start(sources, CAPTURE_PROBE,
			   open_channel(sources, probe_source_create(sources)));
}

enum wire_visibility probe_source_prepare(struct sources *sources, struct launch *launch,
					  struct environment *environment)
{
	struct probe_source *probe = sources->probe;
	enum wire_visibility visibility = preload_prepare(&probe->preload, launch->argv[0],
							  ring_id(probe->ring), environment);

	launch->has_probe = probe->ring && visibility == WIRE_VISIBLE;
	probe->hidden[visibility]++;
	probe->is_root_hidden = visibility > WIRE_VISIBLE;
	return visibility;
}

void probe_source_post_notice(struct sources *sources, const struct job_state *job)
{
	struct probe_source *probe = sources->probe;
	const struct files *files = &sources->tracker->files;
	bool would_lead = job->group == job->supervisor;

	probe->notice = (struct wire_notice){
		.overflow_id = ring_id(probe->overflow),
		.would_be_leader = would_lead ? job->pid : 0,
		.group = job->group,
		.is_memory_borrowed = perf_source_has_borrowed_memory(sources),
		.changes_since_s = sources->remote ? WIRE_NO_FILES : probe_changes_since_s(files),
		.is_statx_fatal = seccomp_is_fatal(SYS_statx),
	};
	for (size_t i = 0; i < ARRAY_SIZE(files->logs); i++)
		probe->notice.logs[i] = wire_file_hash(files->logs[i].device, files->logs[i].inode);
	if (probe->ring)
		ring_post(probe->ring, probe->notice);
}
