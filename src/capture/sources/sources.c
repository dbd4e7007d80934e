#include "capture/sources/sources.h"

#include <errno.h>
#include <sys/epoll.h>

#include "capture/sampling/sampling.h"
#include "capture/sources/perf/source.h"
#include "capture/sources/probe/source.h"
#include "capture/sources/proc/source.h"
#include "capture/sources/spans/source.h"

void sources_add_reaped(void *context, const struct reaped *reaped)
{
	sources_push(context, LIVE_REAPS, 0, reaped->time_ns, BYTES_AT(reaped), NO_BYTES);
}

static void track_reaped(struct sources *sources, int kind, struct bytes record)
{
	tracker_own_reap(sources->tracker, (const void *)record.data);
}

static void init_bare(struct sources *sources, const struct descendants *descendants,
		      const struct user *user)
{
	static const struct live_source reaps = { .track = track_reaped };

	*sources = (struct sources){ .live[LIVE_REAPS] = &reaps,
				     .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
				     .descendants = descendants,
				     .user = user,
				     .masker = masker_create() };
}

void sources_init(struct sources *sources, int wanted, const struct descendants *descendants,
		  const struct user *user)
{
	init_bare(sources, descendants, user);
	spans_source_start(sources);
	if (wanted & CAPTURE_PROBE)
		probe_source_start(sources);
	if (wanted & CAPTURE_PROC)
		proc_source_start(sources);
}

void sources_init_remote(struct sources *sources, const struct descendants *descendants,
			 const struct remote_options *remote)
{
	init_bare(sources, descendants, NULL);
	sources->remote = remote;
	probe_source_start(sources);
	proc_source_start(sources);
}

void sources_deinit(struct sources *sources)
{
	/* Backward, since sampling uses perf's session. */
	for (int id = LIVE_COUNT; id--;)
		if (sources->live[id] && sources->live[id]->destroy)
			sources->live[id]->destroy(sources);
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		error_destroy(sources->failures[i]);
	masker_destroy(sources->masker);
	reorder_deinit(&sources->queue);
	close_at(&sources->epoll_fd);
}

bool sources_note_start(struct sources *sources, enum capture_source source, struct error *error)
{
	sources->failures[__builtin_ctz(source)] = error;
	if (!error)
		sources->working |= (int)source;
	return !error;
}

struct error *sources_explain_failure(const struct sources *sources, int needed)
{
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		const struct error *failure = sources->failures[i];

		if (failure && needed & 1 << i)
			return error_advise(error_create(failure->code,
							 "cannot capture with %s: %s",
							 capture_source_name(i), failure->message),
					    "%s", failure->remedy ?: "See `longpole doctor`.");
	}
	return NULL;
}

/* Most runs have no privilege, and the path says which of its parts were inferred. */
static bool needs_no_gap(const struct sources *sources, int source, const struct error *failure)
{
	return source == CAPTURE_PTRACE || (sources->joins_late && source != CAPTURE_PERF) ||
	       (sources->remote && !failure) ||
	       (source == CAPTURE_PERF && sources->bpf && !sources->sampling) ||
	       (source == CAPTURE_BPF && (!failure || failure->errnum == EPERM));
}

/* Says what the recording lacks for each source that is off or has failed. */
static void add_unavailable_gaps(const struct sources *sources, struct event_queue *gaps)
{
	static const enum gap_kind kinds[CAPTURE_SOURCE_COUNT] = { GAP_PROBE_UNAVAILABLE,
								   GAP_PROC_UNAVAILABLE,
								   GAP_PERF_UNAVAILABLE,
								   GAP_BPF_UNAVAILABLE };
	static const char *const all_missing[CAPTURE_SOURCE_COUNT] = {
		"fork times and the argv of short processes",
		"orphans, and reasons for waits",
		"native stacks, and exact times on and off the CPU",
		"who ended each wait",
	};
	static const char *const missing_beside_bpf[CAPTURE_SOURCE_COUNT] = {
		"fork times and directories",
		"the usage of processes that outlive the command",
		"native stacks",
	};
	static const char *const missing_beside_ptrace[CAPTURE_SOURCE_COUNT] = {
		"fork times",
		"reasons for waits",
		"native stacks, and exact times on and off the CPU",
	};
	const char *const *missing = sources->bpf      ? missing_beside_bpf
				     : sources->ptrace ? missing_beside_ptrace
						       : all_missing;

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		const struct error *failure = sources->failures[i];
		const char *name = capture_source_name(i);

		if (sources->working & 1 << i || needs_no_gap(sources, 1 << i, failure))
			continue;
		if (failure)
			event_queue_add_gap_as(gaps, 0, kinds[i], 1, "%s: %s. %s", missing[i],
					       failure->message,
					       failure->remedy ?: "See `longpole doctor`.");
		else
			event_queue_add_gap_as(gaps, 0, kinds[i], 1, "%s: --capture left out %s",
					       missing[i], name);
	}
}

void sources_begin(struct sources *sources, struct tracker *tracker)
{
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	sources->tracker = tracker;
	tracker->sources = sources->working;
	add_unavailable_gaps(sources, &gaps);
	for (int id = 0; id < LIVE_COUNT; id++)
		if (sources->live[id] && sources->live[id]->begin)
			sources->live[id]->begin(sources, &gaps);
	event_queue_add_gap(&gaps, 0, GAP_JOINED_LATE, sources->joins_late);
	event_queue_add_gap(
		&gaps, 0, tracker->private_spans.covers_all ? GAP_ARGV_PRIVATE : GAP_ARGV_WITHHELD,
		tracker->argv_policy == ARGV_NONE);
	writer_add_batch(tracker->writer, event_queue_take(&gaps));
}

void sources_drain_samples(struct sources *sources)
{
	if (sources->probe && sampling_is_polling(sources->sampling))
		probe_source_drain_ring(sources);
	if (sources->sampling)
		sampling_drain(sources->sampling);
	else if (sources->perf)
		rings_drain(&sources->perf->session->tasks, perf_source_add_record, sources);
}

void sources_drain(struct sources *sources)
{
	sources_drain_samples(sources);
	for (int id = 0; id < LIVE_COUNT; id++)
		if (sources->live[id] && sources->live[id]->drain)
			sources->live[id]->drain(sources);
}

void sources_tick(struct sources *sources, bool is_last)
{
	sources_drain(sources);
	for (int id = 0; id < LIVE_COUNT; id++)
		if (sources->live[id] && sources->live[id]->tick)
			sources->live[id]->tick(sources, is_last);
}

static void track(void *context, int64_t time_ns, uint32_t tag, struct bytes record)
{
	struct sources *sources = context;

	tracker_advance(sources->tracker, time_ns);
	sources->live[tag % LIVE_COUNT]->track(sources, (int)(tag / LIVE_COUNT), record);
}

void sources_flush(struct sources *sources, int64_t until_ns)
{
	struct tracker *tracker = sources->tracker;

	reorder_flush(&sources->queue, until_ns, track, sources);
	tracker_advance(tracker, until_ns);
	if (sources->sampling)
		sampling_write(sources->sampling, sources->masker, tracker->writer, tracker->now_ns,
			       tracker->origin_ns, until_ns == INT64_MAX);
}

void sources_write_losses(struct sources *sources, bool is_last)
{
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };
	const struct tracker *tracker = sources->tracker;
	int64_t totals[GAP_UNKNOWN] = { 0 }, *written = sources->written_losses;

	for (int id = 0; id < LIVE_COUNT; id++)
		if (sources->live[id] && sources->live[id]->count_losses)
			sources->live[id]->count_losses(sources, totals, is_last);
	for (enum gap_kind kind = 0; kind < GAP_UNKNOWN; kind++) {
		if (totals[kind] <= written[kind])
			continue;
		event_queue_add_gap(&gaps, tracker->now_ns - tracker->origin_ns, kind,
				    totals[kind] - written[kind]);
		written[kind] = totals[kind];
	}
	writer_add_batch(tracker->writer, event_queue_take(&gaps));
}
