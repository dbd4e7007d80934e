#include "capture/vms/guest_watch.h"

#include <errno.h>
#include <signal.h>

#include "base/system/rlimit.h"
#include "base/units.h"
#include "capture/launch/stop_signals.h"
#include "capture/machine/job_events.h"
#include "capture/vms/guest_threads.h"
#include "model/event_queue.h"
#include "perf/session.h"

#define TICK (50 * MILLISECOND)
#define FLUSH_INTERVAL (500 * MILLISECOND)
#define READING_INTERVAL (100 * MILLISECOND)
/* With thousands of threads, readings are spaced out to take one part in this many of a CPU. */
#define READING_COST_DIVISOR 50
/* Following a thread takes an event for each CPU. Past this many, one for each CPU is cheaper. */
#define MOST_THREAD_EVENTS 1024

struct watch {
	struct guest_threads threads;
	struct rings rings; /* empty if switches are refused */
	struct writer *writer;
	struct event_queue gaps;
	sigset_t stop_signals;
	size_t alive;
};

static void watch_deinit(struct watch *watch)
{
	guest_threads_deinit(&watch->threads);
	rings_deinit(&watch->rings);
	writer_destroy(watch->writer);
	event_queue_deinit(&watch->gaps);
}

static struct error *follow_threads(struct watch *watch)
{
	size_t count = watch->threads.all.count;
	AUTO_FREE struct perf_target *targets = xcalloc(count, sizeof(*targets));

	for (size_t i = 0; i < count; i++)
		targets[i].id = watch->threads.all.items[i].tid;
	rlimit_raise(RLIMIT_NOFILE);
	return perf_follow_switches(&watch->rings, (struct perf_targets){ targets, count });
}

static bool follow_whole_cpus(struct watch *watch)
{
	static const struct perf_target anything = { .id = -1 };
	struct error *refusal =
		perf_follow_switches(&watch->rings, (struct perf_targets){ &anything, 1 });
	bool works = !refusal;

	error_destroy(refusal);
	return works;
}

static bool has_guest_of_another_user(const guest_list *guests)
{
	vector_for_each(guest, guests)
		if (kill(guest->pid, 0) && errno == EPERM)
			return true;
	return false;
}

static void follow_switches(struct watch *watch, struct watch_options options)
{
	size_t event_count = watch->threads.all.count * (size_t)rings_cpu_count();

	if (options.may_watch_whole_cpus && event_count > MOST_THREAD_EVENTS &&
	    follow_whole_cpus(watch))
		return;
	struct error *refusal = event_count ? follow_threads(watch) : NULL;

	if (!refusal)
		return;
	bool is_foreign =
		refusal->errnum == EACCES && has_guest_of_another_user(watch->threads.guests);

	event_queue_add_gap_as(&watch->gaps, 0, GAP_SWITCHES_UNAVAILABLE, 1,
"switches, so a thread's time goes to the CPU that it was last "
"seen on: %s. %s",
			  is_foreign ? "a guest is another user's" : refusal->message,
			  is_foreign ? "Run this as root." : refusal->remedy ?: "");
	error_destroy(refusal);
}

static bool has_switches(const struct watch *watch)
{
	return watch->rings.all.count;
}

static void begin(struct watch *watch)
{
	struct event job = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	struct event vms = event_of(EVENT_VMS_START, 0, TRACK_JOB);

	job.job_start.unix_ns = clock_ns(CLOCK_REALTIME);
	watch->alive = guest_threads_read(&watch->threads);
	job.job_start.monotonic_ns = watch->threads.origin_ns;
	job.job_start.cores = sysconf(_SC_NPROCESSORS_ONLN);
	job.job_start.sources = CAPTURE_PROC | (has_switches(watch) ? CAPTURE_PERF : 0);
	vms.vms_start.is_polled = !has_switches(watch);
	writer_add(watch->writer, &job);
	writer_add(watch->writer, &vms);
	writer_add_batch(watch->writer, event_queue_take(&watch->gaps));
}

static void drain(struct watch *watch)
{
	rings_drain(&watch->rings, guest_threads_add_record, &watch->threads);
	if (has_switches(watch))
		guest_threads_add_running(&watch->threads);
}

/* Returns when the next is due. */
static int64_t take_readings(struct watch *watch)
{
	int64_t cost_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);

	watch->alive = guest_threads_read(&watch->threads);
	cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return watch->threads.read_ns + max64(READING_INTERVAL, READING_COST_DIVISOR * cost_ns);
}

/* False if a signal says to stop. */
static bool sleep_until(const struct watch *watch, int64_t until_ns)
{
	int64_t left_ns = max64(until_ns - clock_ns(CLOCK_MONOTONIC), 0);

	return sigtimedwait(&watch->stop_signals, NULL,
			    &(struct timespec){ left_ns / SECOND, left_ns % SECOND }) < 0;
}

static struct error *follow(struct watch *watch, int64_t duration_ns)
{
	int64_t now_ns = watch->threads.origin_ns, end_ns = add_known(now_ns, duration_ns);
	int64_t reading_due_ns = now_ns + READING_INTERVAL, flush_due_ns = now_ns + FLUSH_INTERVAL;
	struct error *error = NULL;

	while (!error && watch->alive &&
	       sleep_until(watch, min64(min64(now_ns + TICK, reading_due_ns), end_ns))) {
		/* A thread that is new at the next reading is dated to the last. */
		int64_t settled_ns = has_switches(watch) ? now_ns : watch->threads.read_ns;

		now_ns = clock_ns(CLOCK_MONOTONIC);
		if (now_ns >= end_ns)
			break;
		if (now_ns >= reading_due_ns)
			reading_due_ns = take_readings(watch);
		drain(watch);
		guest_threads_write(&watch->threads, settled_ns);
		if (now_ns >= flush_due_ns) {
			error = writer_flush(watch->writer);
			flush_due_ns = now_ns + FLUSH_INTERVAL;
		}
	}
	return error;
}

static void finish(struct watch *watch)
{
	take_readings(watch);
	int64_t end_ns = watch->threads.read_ns;
	int64_t time = end_ns - watch->threads.origin_ns;

	drain(watch);
	guest_threads_write(&watch->threads, end_ns);
	event_queue_add_gap_as(&watch->gaps, time, GAP_PERF_LOST, rings_lost(&watch->rings),
			       "switches that came faster than they could be read");
	event_queue_add_gap(&watch->gaps, time, GAP_GUESTS_ENDED,
			    (int64_t)(watch->threads.guests->count - watch->alive));
	writer_add_batch(watch->writer, event_queue_take(&watch->gaps));
	struct event end = job_end_event(time);

	writer_add(watch->writer, &end);
}

struct error *guest_watch(const guest_list *guests, struct watch_options options,
			  const struct destination *destination)
{
	AUTO(watch_deinit) struct watch watch = { 0 };

	stop_signals_block(&watch.stop_signals);
	watch.writer = writer_create(destination->fd, destination->copy_fd, destination->path);
	guest_threads_init(&watch.threads, guests, watch.writer);
	follow_switches(&watch, options);
	begin(&watch);
	struct error *error = follow(&watch, options.duration_ns);

	finish(&watch);
	return error ?: writer_flush(watch.writer);
}
