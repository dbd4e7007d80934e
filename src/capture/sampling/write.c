/* Writes the worker's events, what was sampled, and what was lost. */
#include "base/units.h"
#include "capture/privacy/masking.h"
#include "capture/sampling/state.h"

#define UPKEEP_INTERVAL (500 * MILLISECOND)

static void announce(struct sampling *sampling, struct writer *writer, int64_t time_ns)
{
	const struct perf_session *session = perf_session_has_samples(sampling->options.session)
						     ? sampling->options.session
						     : NULL;
	struct event event = event_of(EVENT_SAMPLED, time_ns, TRACK_JOB);

	event.sampled.number = 1;
	event.sampled.interval_ns = sampling->interval_ns;
	event.sampled.is_clock = !session || session->is_clock;
	event.sampled.is_user_only = session && session->is_user_only;
	event.sampled.is_by_cpu = session && session->is_filtered;
	event.text = bytes_of(session ? session->event_name : "python-cpu");
	writer_add(writer, &event);
	sampling->is_announced = true;
}

static void write_losses(struct sampling *sampling, struct writer *writer, int64_t time_ns)
{
	const struct rings *rings = perf_session_has_samples(sampling->options.session)
					    ? &sampling->options.session->samples
					    : &(struct rings){ 0 };
	struct python_losses python = pythons_losses(sampling->pythons);
	AUTO_FREE char *version =
		xasprintf("the Python frames of processes that run a version we cannot read%s%s",
			  python.version[0] ? ", such as " : "", python.version);
	const struct {
		const char *kind;
		int64_t count;
		const char *message;
	} losses[] = {
		{ "samples_lost", rings_lost(rings) + sampling->dropped,
		  "samples that came faster than they could be read; try a lower -F" },
		{ "samples_throttled", rings->throttles,
		  "samples in stretches when the kernel held their rate down" },
		{ "python_version", python.unknown_versions, version },
		{ "python_denied", python.unreadable,
		  "the Python frames of processes that we may not read" },
		{ "python_missed", python.torn + sampling->late_for_python,
		  "the Python frames of samples whose stack had moved on" },
	};
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	_Static_assert(ARRAY_SIZE(losses) == SAMPLING_LOSS_KINDS, "each has a place in `reported`");
	for (int i = 0; i < SAMPLING_LOSS_KINDS; i++) {
		event_queue_add_gap(&gaps, time_ns, losses[i].kind,
				    losses[i].count - sampling->reported[i], losses[i].message);
		sampling->reported[i] = losses[i].count;
	}
	writer_add_batch(writer, event_queue_take(&gaps));
}

void sampling_write(struct sampling *sampling, struct masker *masker, struct writer *writer,
		    int64_t now_ns, int64_t origin_ns, bool is_last)
{
	struct batch batch = unwind_thread_exchange(sampling->unwinder, is_last);
	AUTO(buffer_deinit) struct buffer masked = { 0 };

	if (!sampling->is_announced &&
	    (perf_session_has_samples(sampling->options.session) || batch.count))
		announce(sampling, writer, now_ns - origin_ns);
	for (size_t i = 0; i < batch.count; i++) {
		struct event event = batch.events[i];

		/* To the microsecond, since the digits below that would not compress. */
		if (event.kind == EVENT_SAMPLE || event.kind == EVENT_WAIT_STACK)
			event.sample.age_ns = max64(now_ns - event.time, 0) & ~INT64_C(1023);
		if (event.text.size)
			masking_apply(masker, &event, &masked);
		event.time = now_ns - origin_ns;
		writer_add(writer, &event);
	}
	if (now_ns < sampling->next_upkeep_ns && !is_last)
		return;
	sampling->next_upkeep_ns = now_ns + UPKEEP_INTERVAL;
	write_losses(sampling, writer, now_ns - origin_ns);
	mapped_files_sweep(&sampling->files, now_ns);
	pythons_sweep(sampling->pythons);
}
