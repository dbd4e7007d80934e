/*
 * Whoever started us sees one process, and takes its end for the job's. That process does as little
 * as it can: it forks a recorder to be the job's parent, and stands in for the job meanwhile.
 * If the recorder dies, the job becomes the supervisor's child and is not disturbed.
 */
#pragma once

#include "capture/launch/job.h"

struct supervisor {
	struct job *job;
	pid_t helper; /* the watcher, or the relay if there is none; 0 once it is reaped */
	int recorder_status;
	int64_t recorder_cpu_ns; /* at the last check */
	int idle_checks;	 /* in a row, that found it no further */
	bool was_recorder_stuck; /* and so we killed it */
};

/* After unshare(CLONE_NEWPID), our children would mean other processes by the same pids. */
bool supervisor_would_fork_into_other_namespace(void);
/* As fork(). The recorder dies with the supervisor. */
pid_t supervisor_fork_recorder(struct job *job);

/* Starts the helpers. A caller with nothing to record may then fork the job itself. */
void supervisor_init(struct supervisor *supervisor, struct job *job);
/* Stands in until the job and the recorder have both ended, and ends the helpers. */
void supervisor_run(struct supervisor *supervisor);

/* For when no job was forked: becomes the command. Returns only if that fails, with the cause. */
int supervisor_exec(const struct job *job);
/* Dies by the job's signal, or returns the code to exit with. `status` is as wait() gives it. */
int supervisor_end_like(int status);
