/*
 * Follows targets through perf: their forks, execs, exits and switches, and their samples. Samples
 * have rings of their own, so that a flood of them cannot push out what they are explained by.
 */
#pragma once

#include "base/error.h"
#include "perf/rings.h"

struct perf_plan {
	struct perf_targets targets;
	/* It begins at the next exec, with switches. Otherwise the caller enables the samples. */
	bool is_job;
	int64_t rate;	     /* of samples, in Hz; or 0 */
	bool omits_switches; /* as another source has them */
	int filter_fd;	     /* a BPF program that passes only the targets' samples; or 0 */
};

struct perf_session {
	struct rings tasks;
	struct rings samples; /* empty if there are none */
	struct error *sampling_failure;
	bool is_clock;	  /* the event is cpu-clock, and not cycles */
	bool is_filtered; /* whole CPUs are sampled, through the filter */
	bool is_user_only;
	bool has_borrowed_memory; /* that the job could have locked */
};

/* A refusal comes with its cause and a remedy. One of sampling alone is no error. */
MUST_USE struct error *perf_session_create(const struct perf_plan *plan,
					   struct perf_session **result);
void perf_session_destroy(struct perf_session *session);
/* Gives up its rings, which are then empty. */
void perf_session_stop(struct perf_session *session);

/* `session` may be NULL. */
static inline bool perf_session_has_samples(const struct perf_session *session)
{
	return session && session->samples.all.count;
}

/* One more target, before the samples are enabled. False if it is refused. */
bool perf_session_add_thread(struct perf_session *session, pid_t tid);
/* The same beside a job. Its events start at once, and not at an exec. */
bool perf_session_add_running_thread(struct perf_session *session, pid_t tid);

/* Only the switches and exits of what is running already. On failure the rings are empty. */
MUST_USE struct error *perf_follow_switches(struct rings *rings, struct perf_targets targets);
