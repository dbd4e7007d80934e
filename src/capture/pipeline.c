#include "capture/pipeline.h"

#include <sys/epoll.h>

#include "base/units.h"
#include "capture/machine/machine.h"
#include "privacy/core_dump.h"

/* A crash loses at most the sum of these three. */
#define TICK (50 * MILLISECOND)
#define REORDER_WINDOW (100 * MILLISECOND)
#define FLUSH_INTERVAL (500 * MILLISECOND)

/* Scans take at most this share of one core, and thin out as a job grows long. */
#define SCAN_COST_DIVISOR 200
#define SCANS_PER_JOB 400
#define LONGEST_SCAN_INTERVAL (2 * SECOND)
/* When scans are all that can find a process. */
#define EAGER_SCAN_INTERVAL (10 * MILLISECOND)

void feed_begin(struct feed *feed, const struct destination *destination, struct event start,
		const struct family *family, enum argv_policy policy)
{
	struct tracker *tracker = &feed->tracker;
	int64_t origin_ns = start.job_start.monotonic_ns;

	core_dump_omit_memory();
	feed->writer = writer_create(destination->fd, destination->copy_fd, destination->path);
	feed->is_saved = true;
	start.job_start.sources = feed->sources.working;
	tracker_init(tracker, feed->writer, family, feed->sources.masker, policy, origin_ns);
	tracker->has_tracer = feed->sources.working & CAPTURE_PTRACE;
	tracker->has_bpf = feed->sources.bpf;
	tracker_emit_with_argv(tracker, start, start.text, policy);
	losses_report_setup(tracker, &feed->sources);
	feed->next_tick_ns = origin_ns + TICK;
	feed->next_scan_ns = origin_ns + EAGER_SCAN_INTERVAL;
	feed->next_flush_ns = origin_ns + FLUSH_INTERVAL;
}

void feed_deinit(struct feed *feed)
{
	tracker_deinit(&feed->tracker);
	writer_destroy(feed->writer);
}

void feed_flush(struct feed *feed)
{
	struct error *error = writer_flush(feed->writer);

	if (!error)
		return;
	error = error_advise(error, "The job goes on; the recording ends here.");
	feed->is_saved = false;
	feed->warn(error);
	error_destroy(error);
}

void feed_checkpoint(struct feed *feed)
{
	struct event tick = tracker_event(&feed->tracker, EVENT_TICK, NULL);

	tracker_sweep(&feed->tracker, false);
	losses_report_new(&feed->losses, &feed->tracker, &feed->sources);
	tracker_emit(&feed->tracker, &tick);
	feed_flush(feed);
}

static void scan(struct feed *feed, int64_t now_ns)
{
	bool is_alone = feed->sources.working == CAPTURE_PROC;
	int64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	sources_scan(&feed->sources);
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
	int64_t age_ns = now_ns - feed->tracker.origin_ns;
	int64_t interval_ns = is_alone ? cost_ns * SCAN_COST_DIVISOR / 10
				       : max64(cost_ns * SCAN_COST_DIVISOR, age_ns / SCANS_PER_JOB);

	feed->next_scan_ns = now_ns + clamp64(interval_ns, is_alone ? EAGER_SCAN_INTERVAL : TICK,
					      LONGEST_SCAN_INTERVAL);
}

void feed_work(struct feed *feed)
{
	sources_drain_urgent(&feed->sources);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= feed->next_scan_ns)
		scan(feed, now_ns);
	if (now_ns < feed->next_tick_ns)
		return;
	feed->next_tick_ns = now_ns + TICK;
	sources_drain(&feed->sources, false);
	sources_release(&feed->sources, now_ns - REORDER_WINDOW, &feed->tracker);
	if (now_ns >= feed->next_flush_ns) {
		feed->next_flush_ns = now_ns + FLUSH_INTERVAL;
		feed_checkpoint(feed);
	}
}

/* True if all that woke us is a sample. That is most of the time, so it has a short path. */
static bool wait_for_work(const struct feed *feed)
{
	struct epoll_event ready[64];
	int64_t due_ns = min64(feed->next_tick_ns, feed->next_scan_ns);
	int64_t timeout_ms = (due_ns - clock_ns(CLOCK_MONOTONIC)) / MILLISECOND + 1;
	int count = epoll_wait(feed->sources.epoll_fd, ready, ARRAY_SIZE(ready),
			       (int)max64(timeout_ms, 0));

	for (int i = 0; i < count; i++)
		if (ready[i].data.u32 != SAMPLING_WAKE_TAG)
			return false;
	return count > 0 && clock_ns(CLOCK_MONOTONIC) < due_ns;
}

void feed_wait(struct feed *feed)
{
	while (wait_for_work(feed))
		sources_drain_samples(&feed->sources);
}

void feed_empty(struct feed *feed)
{
	sources_scan(&feed->sources);
	sources_drain(&feed->sources, true);
	sources_release(&feed->sources, INT64_MAX, &feed->tracker);
	tracker_sweep(&feed->tracker, true);
	losses_report_new(&feed->losses, &feed->tracker, &feed->sources);
	losses_report_end(&feed->tracker);
}

void feed_end(struct feed *feed, int64_t status)
{
	struct tracker *tracker = &feed->tracker;
	struct event end = machine_end_event(tracker->now_ns - tracker->origin_ns);

	end.job_end.status = status;
	end.job_end.recorder_cpu_ns =
		add_known(end.job_end.recorder_cpu_ns, tracker->tracer_cpu_ns);
	tracker_emit(tracker, &end);
	feed_flush(feed);
}
