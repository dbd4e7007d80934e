/* Hands what the sources saw to the tracker, in time order. */
#include "capture/sources/sources.h"

#include "base/bytes.h"
#include "capture/sources/observation.h"

struct release {
	struct sources *sources;
	struct tracker *tracker;
};

static void submit(const struct release *release, struct unwind_item item)
{
	const struct tracker *tracker = release->tracker;

	if (item.sample) {
		const struct tracked *process = tracker_recall(tracker, item.record.pid);
		const struct tracked *thread = tracker_recall(tracker, item.record.tid) ?: process;

		item.track = thread ? thread->track : TRACK_JOB;
		/* It may have moved on while its stack was being read. */
		if (item.is_wait && thread &&
		    (!thread->wait.is_on || tracker->now_ns - thread->wait.since_ns < LONG_WAIT))
			item.track = TRACK_JOB;
		item.sample->raw.is_private =
			!process || process->is_secret || tracker->argv_policy == ARGV_NONE;
	}
	sampling_submit(release->sources->sampling, &item);
}

static void track(void *context, int64_t time_ns, uint32_t tag, struct bytes record)
{
	const struct release *release = context;
	struct tracker *tracker = release->tracker;
	const void *head = record.data;

	tracker_advance(tracker, time_ns);
	switch ((enum observation)tag) {
	case SAW_MESSAGE:
		track_message(tracker, head, text_after(record, sizeof(struct wire_message)));
		break;
	case SAW_FORK_BEGIN:
		track_fork_begin(tracker, head);
		break;
	case SAW_PERF_RECORD:
		track_perf_record(tracker, head);
		break;
	case SAW_PERF_END:
		track_perf_end(tracker);
		break;
	case SAW_PROCESS:
		track_process_reading(tracker, head,
				      text_after(record, sizeof(struct process_reading)));
		break;
	case SAW_THREAD:
		track_thread_reading(tracker, head);
		break;
	case SAW_REAPED:
		track_own_reap(tracker, head);
		break;
	case SAW_SPAN:
		track_span_message(tracker, head, text_after(record, sizeof(struct span_message)));
		break;
	case SAW_KERNEL_RECORD:
		track_kernel_record(tracker, record);
		break;
	case SAW_TRACE_NOTE:
		track_trace_note(tracker, head, text_after(record, sizeof(struct tracer_message)));
		break;
	case SAW_ERRAND:
		submit(release, *(const struct unwind_item *)head);
		break;
	}
}

void sources_release(struct sources *sources, int64_t until_ns, struct tracker *tracker)
{
	/* A loss has no known time, so it casts doubt on all that is still to be tracked. */
	if (sources->span_listener)
		tracker->unread_span_messages = add_known(
			sources->bad_span_lines, listener_malformed(sources->span_listener));
	tracker->private_spans.is_behind = sources->spans_are_behind;
	reorder_flush(&sources->queue, until_ns, track, &(struct release){ sources, tracker });
	tracker_advance(tracker, until_ns);
	if (sources->sampling)
		sampling_write(sources->sampling, sources->masker, tracker->writer, tracker->now_ns,
			       tracker->origin_ns, until_ns == INT64_MAX);
}
