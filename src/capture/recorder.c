#include "capture/recorder.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/system/rlimit.h"
#include "base/text.h"
#include "capture/attach/daemons.h"
#include "capture/counting/counting.h"
#include "capture/launch/descriptors.h"
#include "capture/machine/fault_costs.h"
#include "capture/machine/job_events.h"
#include "capture/pipeline.h"
#include "capture/remote/deployment.h"
#include "capture/sources/bpf/source.h"
#include "capture/sources/perf/source.h"
#include "capture/sources/probe/source.h"
#include "capture/sources/ptrace/source.h"
#include "capture/sources/ptrace/tracer.h"
#include "capture/sources/samples.h"
#include "perf/count_events.h"

#define TRACE_PARENT_SIZE 55

struct recorder {
	const struct recorder_options *options;
	struct recorder_outcome *outcome;
	struct job *job;
	struct pipeline pipeline;
	struct longpole_sampler *sampler;
	int64_t unsampled_threads; /* of daemons */
};

bool argv_policy_parse(const char *name, enum argv_policy *policy)
{
	static const char *const names[] = {
		[ARGV_MASKED] = "masked", [ARGV_FULL] = "full", [ARGV_NONE] = "none"
	};

	for (*policy = 0; *policy < ARRAY_SIZE(names); ++*policy)
		if (!strcmp(name, names[*policy]))
			return true;
	return false;
}

static void follow_job(struct recorder *recorder)
{
	for (;;) {
		pipeline_wait(&recorder->pipeline);
		job_poll(recorder->job, sources_add_reaped, &recorder->pipeline.sources);
		if (recorder->job->has_ended)
			return;
		pipeline_step(&recorder->pipeline);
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

static void begin(struct recorder *recorder, struct fault_costs costs,
		  enum wire_visibility visibility)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	struct pipeline *pipeline = &recorder->pipeline;
	struct event start = job_start_event(UNKNOWN);

	text_append_list(&argv, recorder->job->launch.argv);
	start.text = buffer_bytes(&argv);
	start.job_start.parent_fault_ns = costs.parent_ns;
	start.job_start.child_fault_ns = costs.child_ns;
	pipeline_begin(pipeline, &recorder->outcome->destination, start,
		       recorder->options->argv_policy);
	emit_trace_parent(&pipeline->tracker);
	tracker_start_root(&pipeline->tracker, recorder->job->pid, start.text,
			   visibility == WIRE_HIDDEN_SETUID);
	if (sources_have_daemons(&pipeline->sources))
		daemons_begin(pipeline, recorder->unsampled_threads);
	/* Before the job starts, so that even one that kills us at once leaves a recording. */
	pipeline_flush(pipeline);
	if (pipeline->sources.probe)
		probe_source_post_notice(&pipeline->sources, recorder->job->state);
	if (recorder->options->remote)
		descriptors_drop_standard(STDERR_FILENO);
	job_start_command(recorder->job);
	recorder->outcome->has_started = true;
}

static void emit_counts(struct recorder *recorder, struct longpole_counts *counts)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct tracker *tracker = &recorder->pipeline.tracker;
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
	struct tracker *tracker = &recorder->pipeline.tracker;

	tracker->end_ns = clock_ns(CLOCK_MONOTONIC);
	if (sources_have_daemons(&recorder->pipeline.sources))
		daemons_end(&recorder->pipeline);
	struct longpole_counts *counts = NULL;
	struct error *error =
		recorder->sampler ? counting_end_for_job(recorder->job, recorder->sampler, &counts)
				  : NULL;

	if (error)
		recorder->options->warn(error);
	error_destroy(error);
	pipeline_drain(&recorder->pipeline);
	emit_counts(recorder, counts);
	deployment_finish(recorder->options->deployment, &recorder->pipeline.sources,
			  recorder->options->warn);
	pipeline_end(&recorder->pipeline, recorder->job->status);
}

static struct error *open_destination(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;

	if (options->remote)
		return NULL;
	user_enter(options->user);
	struct error *error =
		destination_init(&recorder->outcome->destination, options->output_path,
				 options->is_output_pending, options->warn);

	user_leave(options->user);
	return error;
}

static struct error *close_destination(struct recorder *recorder)
{
	struct destination *destination = &recorder->outcome->destination;
	bool has_run = job_has_run(recorder->job);

	user_enter(recorder->options->user);
	if (!has_run)
		destination_discard(destination);
	struct error *error =
		has_run ? destination_keep(destination, recorder->options->warn) : NULL;

	user_leave(recorder->options->user);
	recorder->outcome->is_whole = has_run && recorder->pipeline.is_saved;
	if (error)
		recorder->options->warn(error);
	error_destroy(error);
	return job_exec_error(recorder->job);
}

/* Beside bpf it adds only stacks, yet it would cost the job at every fork and switch. */
static bool is_perf_needless(const struct recorder *recorder)
{
	return recorder->pipeline.sources.bpf && !recorder->options->sample_rate &&
	       !recorder->options->sources;
}

static struct error *fork_job(struct recorder *recorder, struct environment *environment,
			      enum wire_visibility *visibility)
{
	struct sources *sources = &recorder->pipeline.sources;
	struct launch *launch = &recorder->job->launch;
	bool has_probe = sources->working & CAPTURE_PROBE;

	if (epoll_ctl(sources->epoll_fd, EPOLL_CTL_ADD, recorder->job->signal_fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return error_from_errno(errno, "cannot use epoll");
	if (!environment->hides_variables)
		environment_enable_ansible(environment, launch->argv, has_probe);
	deployment_announce(recorder->options->deployment, environment);
	if (has_probe)
		*visibility = probe_source_prepare(sources, launch, environment);
	launch->envp = environment_entries(environment);
	return job_fork(recorder->job);
}

/* It fails only for what the user asked for by name. */
static struct error *attach(struct recorder *recorder, int wanted)
{
	const struct recorder_options *options = recorder->options;
	struct sources *sources = &recorder->pipeline.sources;
	struct job *job = recorder->job;
	struct error *error = NULL;

	rlimit_raise(RLIMIT_NOFILE);
	rlimit_raise(RLIMIT_AS);
	rlimit_raise(RLIMIT_MEMLOCK);
	if (wanted & CAPTURE_PTRACE)
		ptrace_source_start(sources, job);
	if (wanted & CAPTURE_BPF)
		bpf_source_start(sources, job->pid);
	if (wanted & CAPTURE_PERF && !is_perf_needless(recorder))
		perf_source_start(sources, &job->pid, 1, options->sample_rate);
	if (options->sample_rate)
		samples_source_start(sources, options->sample_rate);
	if (sources_have_daemons(sources))
		error = daemons_attach(sources, &recorder->unsampled_threads);
	if (!error && options->events)
		error = counting_start_for_job(job, options->events, &recorder->sampler);
	/* This comes last, so that a run that is refused leaves the old recording in place. */
	return error ?: sources_explain_failure(sources, options->sources) ?: open_destination(recorder);
}

static struct error *record(struct recorder *recorder, int wanted)
{
	const struct recorder_options *options = recorder->options;
	struct fault_costs costs =
		options->remote ? FAULT_COSTS_UNKNOWN : fault_costs_get(options->user);
	enum wire_visibility visibility = WIRE_VISIBLE;
	AUTO(environment_deinit)
	struct environment environment = { .hides_variables = options->remote };
	struct error *error = fork_job(recorder, &environment, &visibility);

	if (error)
		return error;
	error = attach(recorder, wanted);
	if (error) {
		recorder->outcome->is_refused = !error_is_shortage(error);
		return error;
	}
	job_prepare(recorder->job);
	begin(recorder, costs, visibility);
	follow_job(recorder);
	finish(recorder);
	if (options->remote)
		return job_exec_error(recorder->job);
	fault_costs_save(costs, options->user);
	return close_destination(recorder);
}

struct error *recorder_run(const struct recorder_options *options, struct job *job,
			   struct recorder_outcome *outcome)
{
	struct recorder recorder = { options, outcome, job, .pipeline.warn = options->warn };
	int wanted = options->remote ? CAPTURE_PROBE | CAPTURE_PROC : options->sources ?: CAPTURE_ALL;

	*outcome = (struct recorder_outcome){ .destination = { .fd = -1, .copy_fd = -1 } };
	vector_for_each(pid, &options->daemons)
		descendants_add_daemon(&job->descendants, *pid);
	if (options->remote)
		sources_init_remote(&recorder.pipeline.sources, &job->descendants, options->remote);
	else
		sources_init(&recorder.pipeline.sources, wanted, &job->descendants, options->user);
	recorder.pipeline.sources.hears_from_hosts = options->deployment;
	struct error *error = record(&recorder, wanted);

	sources_deinit(&recorder.pipeline.sources);
	longpole_sampler_free(recorder.sampler);
	pipeline_deinit(&recorder.pipeline);
	return error;
}

void recorder_try_sources(struct error *failures[CAPTURE_SOURCE_COUNT])
{
	struct sources sources;
	struct descendants descendants;

	descendants_init(&descendants);
	sources_init(&sources, CAPTURE_ALL, &descendants, NULL);
	bpf_source_start(&sources, getpid());
	perf_source_start(&sources, &(pid_t){ getpid() }, 1, 0);
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		failures[i] = sources.failures[i];
		sources.failures[i] = NULL;
	}
	sources_deinit(&sources);
	descendants_deinit(&descendants);
	failures[__builtin_ctz(CAPTURE_PTRACE)] = tracer_try();
}
