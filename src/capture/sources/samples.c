#include "capture/sources/samples.h"

#include "capture/sampling/scanned_waits.h"
#include "capture/sources/bpf/source.h"
#include "capture/sources/perf/source.h"

static void add_unwind_item(void *context, const struct unwind_item *item)
{
	sources_push(context, LIVE_SAMPLES, 0, item->record.time_ns, BYTES_AT(item), NO_BYTES);
}

static void track(struct sources *sources, int kind, struct bytes record)
{
	const struct tracker *tracker = sources->tracker;
	struct unwind_item item = *(const struct unwind_item *)(const void *)record.data;

	if (item.sample) {
		const struct tracked *process = tracker_recall(tracker, item.record.pid);
		const struct tracked *thread = tracker_recall(tracker, item.record.tid) ?: process;

		item.track = thread ? thread->track : TRACK_JOB;
		/* It may have moved on while its stack was being read. */
		if (item.is_wait && thread && bpf_takes_wait_stacks(sources) &&
		    !bpf_is_in_long_wait(tracker, thread))
			item.track = TRACK_JOB;
		item.sample->is_private = !process || private_spans_includes(process) ||
					  tracker->argv_policy == ARGV_NONE;
	}
	sampling_submit(sources->sampling, &item);
}

static void tick(struct sources *sources, bool is_last)
{
	if (!is_last)
		scanned_waits_sample(sources->scanned_waits, sources->sampling);
}

void samples_note_wait(struct sources *sources, pid_t pid, pid_t tid, enum wait_reason reason)
{
	if (sources->sampling && !bpf_takes_wait_stacks(sources))
		scanned_waits_note(sources->scanned_waits, pid, tid, reason);
}

static void destroy(struct sources *sources)
{
	scanned_waits_destroy(sources->scanned_waits);
	sampling_destroy(sources->sampling);
}

void samples_source_start(struct sources *sources, int64_t sample_rate)
{
	static const struct live_source live = { .tick = tick, .track = track, .destroy = destroy };

	sources->live[LIVE_SAMPLES] = &live;
	sources->scanned_waits = scanned_waits_create(sources->joins_late);
	sources->sampling = sampling_create(&(struct sampling_options){
		.rate = sample_rate,
		.session = sources->perf ? sources->perf->session : NULL,
		.is_attached = sources->joins_late || sources_have_daemons(sources),
		.omits_native = sources->remote,
		.starts_slowly = sources->remote,
		.descendants = sources->descendants,
		.user = sources->user,
		.epoll_fd = sources->epoll_fd,
		.handle_item = add_unwind_item,
		.handle_task_record = perf_source_add_record,
		.context = sources,
	});
}
