#include "capture/pipeline.h"

#include <sys/epoll.h>

#include "base/units.h"
#include "capture/machine/job_events.h"
#include "capture/sampling/sampling.h"
#include "capture/sources/peers/source.h"
#include "capture/sources/probe/source.h"
#include "capture/sources/proc/source.h"
#include "capture/tests/watch.h"
#include "privacy/core_dump.h"

/* A crash loses at most the sum of these three. */
#define TICK (50 * MILLISECOND)
#define REORDER_WINDOW (100 * MILLISECOND)
#define FLUSH_INTERVAL (500 * MILLISECOND)

/* Scans take at most this share of one core, and thin out as a job grows long. */
#define SCAN_COST_DIVISOR 200
/* They may run ahead of that by this much CPU time, so that a short job's waits are all seen. */
#define SCAN_CREDIT (20 * MILLISECOND)
#define SCANS_PER_JOB 400
#define LONGEST_SCAN_INTERVAL (2 * SECOND)
/* When scans are all that can find a process. */
#define EAGER_SCAN_INTERVAL (10 * MILLISECOND)
#define EAGER_COST_DIVISOR 20
/* Most remote commands end before this age, so until then the recorder wakes half as often. */
#define REMOTE_YOUTH (500 * MILLISECOND)

static int64_t slowdown_at(const struct pipeline *pipeline, int64_t now_ns)
{
	bool is_young = now_ns - pipeline->tracker.origin_ns < REMOTE_YOUTH;

	return pipeline->sources.remote && is_young ? 2 : 1;
}

void pipeline_begin(struct pipeline *pipeline, const struct destination *destination,
		    struct event start, enum argv_policy policy)
{
	struct tracker *tracker = &pipeline->tracker;
	const struct remote_options *remote = pipeline->sources.remote;
	int64_t origin_ns = start.job_start.monotonic_ns;

	core_dump_omit_memory();
	struct writer *writer =
		remote ? remote->writer
		       : writer_create(destination->fd, destination->copy_fd, destination->path);

	pipeline->is_saved = true;
	start.job_start.sources = pipeline->sources.working |
				  (pipeline->sources.hears_from_hosts ? CAPTURE_REMOTE : 0);
	start.job_start.file_sources = pipeline->sources.file_sources & pipeline->sources.working;
	tracker_init(tracker, writer, pipeline->sources.descendants, pipeline->sources.masker,
		     policy, origin_ns);
	tracker->private_spans.covers_all = remote && remote->is_private;
	if (tracker->private_spans.covers_all)
		start.text = NO_BYTES;
	if (!remote && !pipeline->sources.joins_late)
		tracker->tests = test_watch_create(pipeline->sources.user);
	files_begin(&tracker->files, start.job_start.unix_ns);
	tracker_emit_with_argv(tracker, start, start.text, policy);
	sources_begin(&pipeline->sources, tracker);
	pipeline->next_tick_ns = origin_ns + TICK * slowdown_at(pipeline, origin_ns);
	pipeline->next_scan_ns = origin_ns + EAGER_SCAN_INTERVAL;
	pipeline->next_flush_ns = origin_ns + FLUSH_INTERVAL;
}

void pipeline_take_baselines(struct pipeline *pipeline, void (*scan_all)(struct sources *))
{
	struct tracker *tracker = &pipeline->tracker;

	tracker->end_ns = tracker->origin_ns;
	scan_all(&pipeline->sources);
	sources_flush(&pipeline->sources, clock_ns(CLOCK_MONOTONIC));
	tracker->end_ns = INT64_MAX;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	writer_destroy(pipeline->tracker.writer);
	tracker_deinit(&pipeline->tracker);
}

void pipeline_flush(struct pipeline *pipeline)
{
	struct error *error = writer_flush(pipeline->tracker.writer);

	if (!error)
		return;
	error = error_advise(error, "The job goes on; the recording ends here.");
	pipeline->is_saved = false;
	pipeline->warn(error);
	error_destroy(error);
}

/* One search for a peer must not put off the next scan. */
static int64_t cpu_without_peers_ns(const struct sources *sources)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - peers_spent_ns(sources);
}

/* Under sudo, a remote command's whole work is hidden from the probe. */
static bool are_scans_alone(const struct sources *sources)
{
	return sources->working == CAPTURE_PROC ||
	       ((sources->joins_late || sources_have_daemons(sources)) && !sources->bpf) ||
	       (sources->remote && probe_source_has_lost_sight(sources));
}

static void scan(struct pipeline *pipeline, int64_t now_ns)
{
	bool is_alone = are_scans_alone(&pipeline->sources);
	int64_t cpu_before_ns = cpu_without_peers_ns(&pipeline->sources);

	proc_source_scan(&pipeline->sources);
	int64_t cost_ns = cpu_without_peers_ns(&pipeline->sources) - cpu_before_ns;
	int64_t age_ns = now_ns - pipeline->tracker.origin_ns;
	int64_t paid_ns = max64(pipeline->scans_paid_ns, now_ns - SCAN_CREDIT * SCAN_COST_DIVISOR);

	pipeline->scans_paid_ns =
		min64(paid_ns + cost_ns * SCAN_COST_DIVISOR, now_ns + LONGEST_SCAN_INTERVAL);
	int64_t interval_ns =
		is_alone ? cost_ns * EAGER_COST_DIVISOR : pipeline->scans_paid_ns - now_ns;

	/* Eager scans would soon use up the room in a remote recording. */
	if (!is_alone || pipeline->sources.remote)
		interval_ns = max64(interval_ns, age_ns / SCANS_PER_JOB);
	pipeline->next_scan_ns =
		now_ns +
		clamp64(interval_ns, is_alone ? EAGER_SCAN_INTERVAL : TICK, LONGEST_SCAN_INTERVAL) *
			slowdown_at(pipeline, now_ns);
}

/* While the probe sees all of a remote command, its first scan can wait for the first tick. */
static void put_off_needless_scan(struct pipeline *pipeline, int64_t now_ns)
{
	probe_source_drain_ring(&pipeline->sources);
	if (!pipeline->scans_paid_ns && now_ns < pipeline->next_tick_ns &&
	    !are_scans_alone(&pipeline->sources))
		pipeline->next_scan_ns = pipeline->next_tick_ns;
}

void pipeline_step(struct pipeline *pipeline)
{
	sources_drain(&pipeline->sources);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (pipeline->sources.remote)
		put_off_needless_scan(pipeline, now_ns);
	if (now_ns >= pipeline->next_scan_ns)
		scan(pipeline, now_ns);
	if (now_ns < pipeline->next_tick_ns)
		return;
	pipeline->next_tick_ns = now_ns + TICK * slowdown_at(pipeline, now_ns);
	sources_tick(&pipeline->sources, false);
	sources_flush(&pipeline->sources, now_ns - REORDER_WINDOW);
	test_watch_read_files(&pipeline->tracker, false);
	if (now_ns >= pipeline->next_flush_ns) {
		pipeline->next_flush_ns = now_ns + FLUSH_INTERVAL;
		tracker_sweep(&pipeline->tracker, false);
		sources_write_losses(&pipeline->sources, false);
		/* It marks how far the recording has come. */
		tracker_emit_bare(&pipeline->tracker, EVENT_TICK, NULL);
		pipeline_flush(pipeline);
	}
}

/* True if all that woke us is a sample. That is most of the time, so it has a short path. */
static bool wait_for_work(const struct pipeline *pipeline)
{
	struct epoll_event ready[64];
	int64_t due_ns = min64(pipeline->next_tick_ns, pipeline->next_scan_ns);
	int64_t wake_ns = min64(due_ns, sampling_next_drain(pipeline->sources.sampling));
	int64_t timeout_ms = (wake_ns - clock_ns(CLOCK_MONOTONIC)) / MILLISECOND + 1;
	int count = epoll_wait(pipeline->sources.epoll_fd, ready, ARRAY_SIZE(ready),
			       (int)max64(timeout_ms, 0));

	for (int i = 0; i < count; i++)
		if (ready[i].data.u32 != SAMPLING_WAKE_TAG)
			return false;
	return count >= 0 && clock_ns(CLOCK_MONOTONIC) < due_ns;
}

void pipeline_wait(struct pipeline *pipeline)
{
	while (wait_for_work(pipeline))
		sources_drain_samples(&pipeline->sources);
}

void pipeline_drain(struct pipeline *pipeline)
{
	proc_source_scan(&pipeline->sources);
	sources_tick(&pipeline->sources, true);
	sources_flush(&pipeline->sources, INT64_MAX);
	tracker_sweep(&pipeline->tracker, true);
	test_watch_read_files(&pipeline->tracker, true);
	sources_write_losses(&pipeline->sources, true);
}

void pipeline_end(struct pipeline *pipeline, int64_t status)
{
	struct tracker *tracker = &pipeline->tracker;
	struct event end = job_end_event(tracker->now_ns - tracker->origin_ns);

	end.job_end.status = status;
	end.job_end.recorder_cpu_ns =
		add_known(end.job_end.recorder_cpu_ns, pipeline->sources.helper_cpu_ns);
	tracker_emit(tracker, &end);
	pipeline_flush(pipeline);
}
