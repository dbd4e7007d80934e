#include "capture/recorder.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/counting.h"
#include "capture/feed.h"
#include "capture/machine.h"
#include "capture/tracer.h"
#include "perf/count_events.h"

#define TRACE_PARENT_SIZE 55

struct recorder {
	const struct recorder_options *options;
	struct recorder_outcome *outcome;
	struct job job;
	struct feed feed;
	struct longpole_sampler *sampler;
};

static void follow_job(struct recorder *recorder)
{
	struct job *job = &recorder->job;

	for (;;) {
		feed_wait(&recorder->feed);
		job_supervise(job, sources_add_reaped, &recorder->feed.sources);
		if (job->has_ended)
			return;
		feed_work(&recorder->feed);
		if (job->stop_signal) {
			feed_checkpoint(&recorder->feed);
			job_stop_alongside(job);
		}
	}
}

/* No other variable is ever stored, and this one only if it can hold nothing but ids. */
static void emit_trace_parent(struct tracker *tracker)
{
	const char *value = getenv("TRACEPARENT") ?: "";
	struct event event = tracker_event(tracker, EVENT_TRACE_PARENT, NULL);

	event.text = (struct bytes){ value, strspn(value, "0123456789abcdef-") };
	if (event.text.size == TRACE_PARENT_SIZE)
		tracker_emit(tracker, &event);
}

static void begin(struct recorder *recorder, struct fault_costs costs, enum wire_sight sight)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	struct feed *feed = &recorder->feed;
	struct event start = machine_start_event(UNKNOWN);

	text_append_list(&argv, recorder->options->argv);
	start.text = buffer_bytes(&argv);
	start.job_start.parent_fault_ns = costs.parent_ns;
	start.job_start.child_fault_ns = costs.child_ns;
	feed_begin(feed, &recorder->outcome->destination, start, &recorder->job.family,
		   recorder->options->argv_policy);
	emit_trace_parent(&feed->tracker);
	track_root(&feed->tracker, recorder->job.pid, start.text, sight,
		   feed->sources.perf || feed->sources.bpf);
	/* Before the job starts, so that even one that kills us at once leaves a recording. */
	feed_flush(feed);
	job_release(&recorder->job);
	recorder->outcome->has_started = true;
}

static void emit_counts(struct recorder *recorder, struct longpole_counts *counts)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct tracker *tracker = &recorder->feed.tracker;
	int64_t time_ns = tracker->end_ns - tracker->origin_ns;
	struct event event;

	for (size_t i = 0; counts && count_event_at(counts, i, time_ns, &text, &event); i++) {
		/* They were opened before the job began, but have counted only since. */
		if (event.kind == EVENT_COUNT)
			event.count.end_ns = event.count.duration_ns = time_ns;
		tracker_emit(tracker, &event);
	}
	longpole_counts_free(counts);
}

static void finish(struct recorder *recorder)
{
	struct tracker *tracker = &recorder->feed.tracker;

	tracker->end_ns = clock_ns(CLOCK_MONOTONIC);
	struct longpole_counts *counts = NULL;
	struct error *error =
		recorder->sampler ? counting_end_for_job(&recorder->job, recorder->sampler, &counts)
				  : NULL;

	if (error)
		recorder->options->warn(error);
	error_destroy(error);
	feed_empty(&recorder->feed);
	emit_counts(recorder, counts);
	feed_end(&recorder->feed, recorder->job.status);
	recorder->outcome->is_saved = recorder->feed.is_saved;
	recorder->outcome->status = recorder->job.status;
}

static struct error *open_destination(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;

	user_enter(options->user);
	struct error *error = destination_init(&recorder->outcome->destination,
					       options->output_path, options->warn);

	user_leave(options->user);
	return error;
}

/* Beside bpf it adds only stacks, yet it would cost the job at every fork and switch. */
static bool is_perf_needless(const struct recorder *recorder)
{
	return recorder->feed.sources.bpf && !recorder->options->sample_rate &&
	       !recorder->options->sources;
}

static struct error *record(struct recorder *recorder, int wanted)
{
	const struct recorder_options *options = recorder->options;
	struct sources *sources = &recorder->feed.sources;
	struct fault_costs costs = machine_fault_costs(options->user);
	enum wire_sight sight = WIRE_VISIBLE;
	AUTO(environment_deinit) struct environment environment = { 0 };
	bool has_probe = sources->working & CAPTURE_PROBE;

	if (epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, recorder->job.signal_fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return error_from_errno(errno, "cannot use epoll");
	environment_enable_ansible(&environment, options->argv, has_probe);
	if (has_probe)
		sight = preload_prepare(&sources->preload, options->argv[0],
					sources->ring ? ring_id(sources->ring) : -1, &environment);
	struct error *error =
		job_fork(&recorder->job,
			 &(struct launch){
				 .argv = options->argv,
				 .envp = environment_entries(&environment),
				 .stdout_to_stderr = destination_is_stdout(options->output_path),
				 .user = options->user,
				 .is_traced = wanted & CAPTURE_PTRACE,
			 });

	if (!error && wanted & CAPTURE_PTRACE)
		sources_start_ptrace(sources, &recorder->job);
	if (!error && wanted & CAPTURE_BPF)
		sources_start_bpf(sources, recorder->job.pid);
	if (!error && wanted & CAPTURE_PERF && !is_perf_needless(recorder))
		sources_start_perf(sources, &recorder->job.pid, 1, options->sample_rate);
	if (!error && options->sample_rate)
		sources_start_sampling(sources, options->sample_rate);
	if (!error && options->events)
		error = counting_start_for_job(&recorder->job, options->events, &recorder->sampler);
	error = error ?: sources_explain_failure(sources, options->sources);
	/* This comes last, so that a run that cannot start leaves the old recording in place. */
	error = error ?: open_destination(recorder);
	if (error)
		return error;
	begin(recorder, costs, sight);
	follow_job(recorder);
	finish(recorder);
	return job_exec_error(&recorder->job, options->argv[0]);
}

struct error *recorder_run(const struct recorder_options *options, struct recorder_outcome *outcome)
{
	struct recorder recorder = { .options = options,
				     .outcome = outcome,
				     .feed.warn = options->warn };
	int wanted = options->sources ?: CAPTURE_ALL;
	struct error *error = job_init(&recorder.job);

	*outcome = (struct recorder_outcome){ .destination = { .fd = -1, .copy_fd = -1 } };
	if (!error) {
		sources_init(&recorder.feed.sources, wanted, &recorder.job.family, options->user);
		error = record(&recorder, wanted);
		sources_deinit(&recorder.feed.sources);
	}
	longpole_sampler_free(recorder.sampler);
	feed_deinit(&recorder.feed);
	job_deinit(&recorder.job);
	return error;
}

void recorder_try_sources(struct error *failures[CAPTURE_SOURCE_COUNT])
{
	struct sources sources;
	struct family family;

	family_init(&family);
	sources_init(&sources, CAPTURE_ALL, &family, NULL);
	sources_start_bpf(&sources, getpid());
	sources_start_perf(&sources, &(pid_t){ getpid() }, 1, 0);
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		failures[i] = sources.failures[i];
		sources.failures[i] = NULL;
	}
	sources_deinit(&sources);
	family_deinit(&family);
	failures[__builtin_ctz(CAPTURE_PTRACE)] = tracer_try();
}
