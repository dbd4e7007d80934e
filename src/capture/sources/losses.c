#include "capture/sources/losses.h"

#include <errno.h>

#include "base/text.h"

PRINTF_LIKE(4, 5)
static void emit_gap_as(struct tracker *tracker, enum gap_kind kind, int64_t count,
			const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	struct event event =
		gap_event(tracker->now_ns - tracker->origin_ns, kind, count, message, &text);

	tracker_emit(tracker, &event);
}

static void emit_gap(struct tracker *tracker, enum gap_kind kind, int64_t count)
{
	emit_gap_as(tracker, kind, count, "%s", gap_kinds[kind].message);
}

static void report_no_stacks(struct tracker *tracker, const struct sources *sources)
{
	const struct error *failure = sources->perf ? sources->perf->sampling_failure : NULL;

	if (!failure)
		return;
	emit_gap_as(tracker, GAP_STACKS_UNAVAILABLE, 1, "native stacks: %s. %s", failure->message,
		    failure->remedy ?: "");
}

static void report_refused_part(struct tracker *tracker, const struct sources *sources)
{
	int errnum = 0;
	enum bpf_part part =
		sources->bpf ? bpf_session_refusal(sources->bpf, &errnum) : BPF_PART_END;

	if (part > BPF_PART_LOOPBACK)
		return;
	emit_gap_as(tracker, GAP_WAKERS_UNAVAILABLE, 1,
		    "who ended %s: the kernel refused a BPF program: %s",
		    part == BPF_PART_WAKERS ? "each wait" : "waits on local TCP and UDP",
		    strerror(errnum));
}

/* Most runs have no privilege, and the path says which of its parts were inferred. */
static bool goes_without_saying(const struct sources *sources, int source,
				const struct error *failure)
{
	return source == CAPTURE_PTRACE || (sources->joins_late && source != CAPTURE_PERF) ||
	       (source == CAPTURE_PERF && sources->bpf && !sources->sampling) ||
	       (source == CAPTURE_BPF && (!failure || failure->errnum == EPERM));
}

void losses_report_setup(struct tracker *tracker, const struct sources *sources)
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
	const char *const *missing = sources->bpf	   ? missing_beside_bpf
				     : tracker->has_tracer ? missing_beside_ptrace
							   : all_missing;

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		const struct error *failure = sources->failures[i];
		const char *name = capture_source_name(i);

		if (sources->working & 1 << i || goes_without_saying(sources, 1 << i, failure))
			continue;
		if (failure)
			emit_gap_as(tracker, kinds[i], 1, "%s: %s. %s", missing[i],
				    failure->message, failure->remedy ?: "See `longpole doctor`.");
		else
			emit_gap_as(tracker, kinds[i], 1, "%s: --capture left out %s", missing[i],
				    name);
	}
	report_no_stacks(tracker, sources);
	report_refused_part(tracker, sources);
	if (sources->joins_late)
		emit_gap(tracker, GAP_JOINED_LATE, 1);
	if (sources->unsampled_threads)
		emit_gap_as(tracker, GAP_TARGETS_UNSAMPLED, sources->unsampled_threads,
			    "the stacks of threads, and of their descendants, that perf could not "
			    "follow: they were too brief, or descriptors ran out");
	if (sources->span_failure) {
		emit_gap_as(tracker, GAP_SPANS_UNAVAILABLE, 1, "spans: %s",
			    sources->span_failure->message);
	}
	if (tracker->argv_policy == ARGV_NONE)
		emit_gap(tracker, GAP_ARGV_WITHHELD, 1);
}

static void report_growth(struct losses *losses, struct tracker *tracker, enum gap_kind kind,
			  int64_t count)
{
	if (count <= losses->reported[kind])
		return;
	emit_gap(tracker, kind, count - losses->reported[kind]);
	losses->reported[kind] = count;
}

static void report_hidden(struct losses *losses, struct tracker *tracker)
{
	static const enum gap_kind kinds[WIRE_VISIBILITY_END] = {
		[WIRE_HIDDEN_STATIC] = GAP_HIDDEN_STATIC,
		[WIRE_HIDDEN_SETUID] = GAP_HIDDEN_SETUID,
		[WIRE_HIDDEN_ENVIRONMENT] = GAP_HIDDEN_ENVIRONMENT,
		[WIRE_HIDDEN_FOREIGN] = GAP_HIDDEN_FOREIGN,
		[WIRE_HIDDEN_UNREACHABLE] = GAP_HIDDEN_UNREACHABLE,
		[WIRE_HIDDEN_SANDBOX] = GAP_HIDDEN_SANDBOX,
	};

	for (int visibility = WIRE_HIDDEN_STATIC; visibility <= WIRE_HIDDEN_SANDBOX; visibility++)
		report_growth(losses, tracker, kinds[visibility], tracker->hidden[visibility]);
}

static void report_spans(struct losses *losses, struct tracker *tracker)
{
	report_growth(losses, tracker, GAP_SPANS_LOST,
		      add_known(tracker->unread_span_messages, tracker->stray_span_messages));
	report_growth(losses, tracker, GAP_ARGV_PRIVATE, tracker->private_spans.withheld);
	report_growth(losses, tracker, GAP_ANSIBLE_UNHEARD,
		      tracker->private_spans.unheard_playbooks);
}

static int64_t lost_in(const struct ring *ring)
{
	return ring ? ring_lost(ring) : 0;
}

static void report_tracing(struct losses *losses, struct tracker *tracker, const struct ring *ring)
{
	report_growth(losses, tracker, GAP_PTRACE_LOST, lost_in(ring));
	report_growth(losses, tracker, GAP_SETUID_DISABLED, tracker->lost_privileges);
}

void losses_report_end(struct tracker *tracker)
{
	if (tracker->has_tracer && !tracker->tracer_cpu_ns)
		emit_gap(tracker, GAP_PTRACE_ENDED, 1);
}

static int64_t refused_by(const struct listener *listener)
{
	return listener ? listener_refused(listener) : 0;
}

static void report_perf(struct losses *losses, struct tracker *tracker,
			const struct sources *sources)
{
	const struct rings *tasks = &sources->perf->tasks;

	report_growth(losses, tracker, GAP_PERF_LOST, rings_lost(tasks));
	report_growth(losses, tracker, GAP_CPUS_UNWATCHED, rings_missed_cpus(tasks));
	report_growth(losses, tracker, GAP_PERF_YIELDED, sources->has_yielded_perf);
}

void losses_report_new(struct losses *losses, struct tracker *tracker,
		       const struct sources *sources)
{
	const struct listener *listener = sources->listener;

	if (sources->bpf)
		report_growth(losses, tracker, GAP_BPF_LOST, bpf_session_lost(sources->bpf));
	else
		report_hidden(losses, tracker);
	report_spans(losses, tracker);
	report_tracing(losses, tracker, sources->trace_ring);
	report_growth(losses, tracker, GAP_PROBE_LOST,
		      sources->lost_by_senders + lost_in(sources->ring) +
			      lost_in(sources->overflow));
	report_growth(losses, tracker, GAP_MALFORMED_MESSAGES,
		      sources->malformed + (listener ? listener_malformed(listener) : 0));
	report_growth(losses, tracker, GAP_OUTSIDERS,
		      tracker->untraceable + refused_by(listener) +
			      refused_by(sources->span_listener));
	if (sources->perf)
		report_perf(losses, tracker, sources);
}
