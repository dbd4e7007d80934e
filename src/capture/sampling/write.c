/* Writes the unwind thread's events, what was sampled, and what was lost. */
#include "base/units.h"
#include "capture/privacy/masking.h"
#include "capture/sampling/state.h"

#define UPKEEP_INTERVAL (500 * MILLISECOND)

static void announce(struct sampling *sampling, struct writer *writer, int64_t time_ns)
{
	const struct perf_session *session = perf_session_has_samples(sampling->options.session)
						     ? sampling->options.session
						     : NULL;
	AUTO_FREE char *polled_name =
		xasprintf("%s-cpu", frame_kinds[sampling->polled->frame_kind].name);
	struct event event = event_of(EVENT_SAMPLED, time_ns, TRACK_JOB);

	event.sampled.number = 1;
	event.sampled.interval_ns = sampling->interval_ns;
	event.sampled.is_clock = !session || session->is_clock;
	event.sampled.is_user_only = session && session->is_user_only;
	event.sampled.is_by_cpu = session && session->is_filtered;
	event.text = bytes_of(!session ? polled_name : session->is_clock ? "cpu-clock" : "cycles");
	writer_add(writer, &event);
	sampling->is_announced = true;
}

/* The stack of a wait is none. */
static bool has_sample(struct batch batch)
{
	for (size_t i = 0; i < batch.count; i++)
		if (batch.events[i].kind == EVENT_SAMPLE)
			return true;
	return false;
}

static void write_losses(struct sampling *sampling, struct writer *writer, int64_t time_ns,
			 bool is_last)
{
	const struct rings *rings = perf_session_has_samples(sampling->options.session)
					    ? &sampling->options.session->samples
					    : &(struct rings){ 0 };
	int64_t lost = rings_lost(rings) + sampling->dropped;
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	event_queue_add_gap(&gaps, time_ns, GAP_SAMPLES_LOST, lost - sampling->reported_lost);
	event_queue_add_gap(&gaps, time_ns, GAP_SAMPLES_THROTTLED,
			    rings->throttles - sampling->reported_throttles);
	sampling->reported_lost = lost;
	sampling->reported_throttles = rings->throttles;
	for (size_t i = 0; runtimes[i]; i++)
		runtime_losses_flush(runtime_reader_losses(sampling->runtime_reader, runtimes[i]),
				     runtimes[i], time_ns, &gaps);
	/* A report keeps the first message of a kind, so this waits until it has every name. */
	if (is_last)
		runtime_reader_flush_unpolled(sampling->runtime_reader, time_ns, &gaps);
	writer_add_batch(writer, event_queue_take(&gaps));
}

void sampling_write(struct sampling *sampling, struct masker *masker, struct writer *writer,
		    int64_t now_ns, int64_t origin_ns, bool is_last)
{
	struct batch batch = unwind_thread_exchange(sampling->unwinder, is_last);
	AUTO(buffer_deinit) struct buffer masked = { 0 };

	if (!sampling->is_announced &&
	    (perf_session_has_samples(sampling->options.session) || has_sample(batch)))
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
	write_losses(sampling, writer, now_ns - origin_ns, is_last);
	mapped_files_sweep(&sampling->files, now_ns);
	runtime_reader_sweep(sampling->runtime_reader);
}
