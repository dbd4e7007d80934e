#include "capture/sources/losses.h"

#include <errno.h>

#include "base/text.h"

static void emit_gap(struct tracker *tracker, const char *kind, int64_t count, const char *message)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event event = tracker_event(tracker, EVENT_GAP, NULL);

	text_append_list(&text, (char *[]){ (char *)kind, (char *)message, NULL });
	event.gap.count = count;
	event.text = buffer_bytes(&text);
	tracker_emit(tracker, &event);
}

static void report_no_stacks(struct tracker *tracker, const struct sources *sources)
{
	const struct error *failure = sources->perf ? sources->perf->sampling_failure : NULL;

	if (!failure)
		return;
	AUTO_FREE char *message =
		xasprintf("native stacks: %s. %s", failure->message, failure->remedy ?: "");

	emit_gap(tracker, "stacks_unavailable", 1, message);
}

static void report_refused_part(struct tracker *tracker, const struct sources *sources)
{
	int errnum = 0;
	enum bpf_part part =
		sources->bpf ? bpf_session_refusal(sources->bpf, &errnum) : BPF_PART_END;

	if (part > BPF_PART_LOOPBACK)
		return;
	AUTO_FREE char *message =
		xasprintf("who ended %s: the kernel refused a BPF program: %s",
			  part == BPF_PART_WAKERS ? "each wait" : "waits on local TCP and UDP",
			  strerror(errnum));

	emit_gap(tracker, "wakers_unavailable", 1, message);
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
		AUTO_FREE char *kind = xasprintf("%s_unavailable", name);
		AUTO_FREE char *message =
			failure ? xasprintf("%s: %s. %s", missing[i], failure->message,
					    failure->remedy ?: "See `longpole doctor`.")
				: xasprintf("%s: --capture left out %s", missing[i], name);

		emit_gap(tracker, kind, 1, message);
	}
	report_no_stacks(tracker, sources);
	report_refused_part(tracker, sources);
	if (sources->joins_late)
		emit_gap(tracker, "joined_late", 1,
			 "what came before the recording; and fork times, directories and spans, "
			 "which only `longpole run` sees");
	if (sources->unsampled_threads)
		emit_gap(tracker, "targets_unsampled", sources->unsampled_threads,
			 "the stacks of threads, and of their descendants, that perf could not "
			 "follow: they were too brief, or descriptors ran out");
	if (sources->span_failure) {
		AUTO_FREE char *message = xasprintf("spans: %s", sources->span_failure->message);

		emit_gap(tracker, "spans_unavailable", 1, message);
	}
	if (tracker->argv_policy == ARGV_NONE)
		emit_gap(tracker, "argv_withheld", 1,
			 "arguments: --argv none keeps only program names");
}

static void report_growth(struct tracker *tracker, int64_t *reported, int64_t count,
			  const char *kind, const char *message)
{
	if (count <= *reported)
		return;
	emit_gap(tracker, kind, count - *reported, message);
	*reported = count;
}

static void report_hidden(struct losses *losses, struct tracker *tracker)
{
	static const struct {
		const char *kind, *programs;
	} gaps[WIRE_SIGHT_END] = {
		[WIRE_HIDDEN_STATIC] = { "hidden_static", "static programs, which load no probe" },
		[WIRE_HIDDEN_SETUID] = { "hidden_setuid", "setuid programs such as sudo" },
		[WIRE_HIDDEN_ENVIRONMENT] = { "hidden_environment",
					      "programs started with a cleared environment" },
		[WIRE_HIDDEN_FOREIGN] = { "hidden_foreign",
					  "32-bit programs, and those for another CPU" },
		[WIRE_HIDDEN_UNREACHABLE] = { "hidden_unreachable",
					      "programs that cannot read the probe, after a chroot "
					      "or a change of user" },
		[WIRE_HIDDEN_SANDBOX] = { "hidden_sandbox", "programs that entered a sandbox" },
	};

	for (int sight = 0; sight < WIRE_SIGHT_END; sight++) {
		if (!gaps[sight].kind)
			continue;
		AUTO_FREE char *message = xasprintf("the inside of %s", gaps[sight].programs);

		report_growth(tracker, &losses->hidden[sight], tracker->hidden[sight],
			      gaps[sight].kind, message);
	}
}

static void report_spans(struct losses *losses, struct tracker *tracker)
{
	report_growth(tracker, &losses->span_messages,
		      add_known(tracker->unread_span_messages, tracker->stray_span_messages),
		      "spans_lost",
		      "span messages that were lost, malformed, too large or cut short");
	report_growth(tracker, &losses->withheld, tracker->secrecy.withheld, "argv_private",
		      "the arguments of processes that may have run for a no_log task");
	report_growth(
		tracker, &losses->unheard_playbooks, tracker->secrecy.unheard_playbooks,
		"ansible_unheard",
		"the tasks of a playbook that did not load the callback. Run it without sudo or a "
		"cleared environment, or enable the `longpole` callback in ansible.cfg.");
}

static int64_t lost_in(const struct ring *ring)
{
	return ring ? ring_lost(ring) : 0;
}

static void report_tracing(struct losses *losses, struct tracker *tracker, const struct ring *ring)
{
	report_growth(tracker, &losses->trace_notes, lost_in(ring), "ptrace_lost",
		      "the tracer's reports that came while the recorder was held up");
	report_growth(tracker, &losses->privileges, tracker->lost_privileges, "setuid_disabled",
		      "the usual work of setuid programs such as sudo: under ptrace they ran "
		      "without privilege. Use `sudo longpole run --user NAME`.");
}

void losses_report_end(struct tracker *tracker)
{
	if (tracker->has_tracer && !tracker->tracer_cpu_ns)
		emit_gap(tracker, "ptrace_ended", 1,
			 "what ptrace would have seen of the rest of the job: its helper, "
			 "lp-tracer, ended early");
}

static int64_t refused_by(const struct listener *listener)
{
	return listener ? listener_refused(listener) : 0;
}

static void report_perf(struct losses *losses, struct tracker *tracker,
			const struct sources *sources)
{
	const struct rings *tasks = &sources->perf->tasks;

	report_growth(tracker, &losses->perf_records, rings_lost(tasks), "perf_lost",
		      "perf records that came faster than they could be read");
	report_growth(tracker, &losses->late_cpus, rings_missed_cpus(tasks), "cpus_unwatched",
		      "what perf would have seen on CPUs that came online during the run");
	report_growth(
		tracker, &losses->yields, sources->has_yielded_perf, "perf_yielded",
		"native stacks and exact times on the CPU, from when the job needed the locked "
		"memory of perf's rings for itself. Raise `ulimit -l`.");
}

void losses_report_new(struct losses *losses, struct tracker *tracker,
		       const struct sources *sources)
{
	const struct listener *listener = sources->listener;

	if (sources->bpf)
		report_growth(tracker, &losses->bpf_records, bpf_session_lost(sources->bpf),
			      "bpf_lost", "BPF records that came faster than they could be read");
	else
		report_hidden(losses, tracker);
	report_spans(losses, tracker);
	report_tracing(losses, tracker, sources->trace_ring);
	report_growth(
		tracker, &losses->messages,
		sources->lost_by_senders + lost_in(sources->ring) + lost_in(sources->overflow),
		"probe_lost", "probe messages that found no room, or whose sender died writing");
	report_growth(tracker, &losses->malformed,
		      sources->malformed + (listener ? listener_malformed(listener) : 0),
		      "malformed_messages", "messages that were malformed, too large or cut short");
	report_growth(tracker, &losses->outsiders,
		      tracker->untraceable + refused_by(listener) +
			      refused_by(sources->span_listener),
		      "outsiders", "messages from processes that could not be traced to the job");
	if (sources->perf)
		report_perf(losses, tracker, sources);
}
