/* The live sources of one recording. All that they see goes into one queue, to be put in order. */
#pragma once

#include "capture/launch/job.h"
#include "capture/sampling/long_waits.h"
#include "capture/sampling/sampling.h"
#include "capture/sources/bpf/session.h"
#include "capture/sources/listener.h"
#include "capture/sources/probe/preload.h"
#include "capture/sources/probe/ring.h"
#include "capture/sources/sender_clocks.h"
#include "capture/tracker/tracker.h"
#include "model/reorder.h"

#define CAPTURE_ALL (CAPTURE_PROBE | CAPTURE_PROC | CAPTURE_PERF | CAPTURE_BPF)

struct sources {
	int working; /* a set of enum capture_source */
	struct error *failures[CAPTURE_SOURCE_COUNT];
	int epoll_fd; /* wakes when a source needs draining before the next tick */
	struct reorder queue;
	const struct descendants *descendants;
	const struct user *user;
	struct masker *masker; /* learns each secret on arrival, so before any argv that holds it */
	bool joins_late;       /* the job was running before we came */
	int64_t unsampled_threads; /* of such a job, that perf did not get hold of */

	struct preload preload;
	struct ring *ring;
	struct ring *overflow;
	struct wire_notice notice;
	struct sender_clocks clocks;
	struct listener *listener;
	struct scanner *scanner;
	struct perf_session *perf;
	bool is_perf_wanted; /* by the job */
	bool has_yielded_perf;
	struct ring *trace_ring;
	struct sampling *sampling; /* NULL if no stacks are wanted */
	struct bpf_session *bpf;
	struct long_waits long_waits;
	int64_t lost_by_senders;
	int64_t malformed;

	/* Spans are heard whichever sources are on. */
	struct listener *span_listener;
	struct error *span_failure;
	struct buffer span_attributes;
	int64_t bad_span_lines; /* malformed, or lost by their senders */
	bool spans_are_behind;
};

/* Starts the `wanted` sources that must be there before the job is forked: probe and proc. */
void sources_init(struct sources *sources, int wanted, const struct descendants *descendants,
		  const struct user *user);
void sources_deinit(struct sources *sources);
/* Before anything that starts a thread. */
void sources_start_ptrace(struct sources *sources, struct job *job);
/*
 * For a process that has yet to exec, or with 0 for a job that is running already. It comes before
 * perf, which is then wanted only for stacks.
 */
void sources_start_bpf(struct sources *sources, pid_t pid);
/* A `sample_rate` of 0 is for no samples. */
void sources_start_perf(struct sources *sources, const pid_t *threads, size_t count,
			int64_t sample_rate);
/* After that, if it is to be done at all. */
void sources_start_sampling(struct sources *sources, int64_t sample_rate);

/* Tells the probes what they need to know of a job that is about to start. */
void sources_post_notice(struct sources *sources, const struct job_state *job);

/* NULL unless one of the `needed` sources has failed to start. */
MUST_USE struct error *sources_explain_failure(const struct sources *sources, int needed);

/* These fill the queue: at a wake for samples alone, at any wake of `epoll_fd`, and each tick. */
void sources_drain_samples(struct sources *sources);
void sources_drain_urgent(struct sources *sources);
void sources_drain(struct sources *sources, bool is_last);
void sources_scan(struct sources *sources);
reap_handler sources_add_reaped;

/* Empties the queue into the tracker, up to and including `until_ns`; INT64_MAX at the end. */
void sources_release(struct sources *sources, int64_t until_ns, struct tracker *tracker);
