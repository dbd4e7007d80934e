/* Builds the events of a job as the probe, and perf if asked, would report it. */
#pragma once

#include "support/support.h"

#define JOB_MOST_PROCESSES 600
#define JOB_PAGE_BYTES 4096
#define JOB_PARENT_FAULT_NS MICROSECOND
#define JOB_CHILD_FAULT_NS (3 * MICROSECOND)
#define JOB_CALL_NS (50 * MICROSECOND)
#define JOB_ROOT 1

/* Each has its own clock, which its steps advance. There is always a free core. */
struct job_process {
	int64_t now;
	struct usage own, children;
	int64_t pages;	/* resident */
	bool is_hidden; /* its program has no probe */
	bool has_forked;
};

struct job {
	bool has_switches;
	event_list events;
	VECTOR(char *) texts;
	track_id count;
	struct job_process processes[JOB_MOST_PROCESSES + 1];
};

/* An event at a process's present, or the job's start for TRACK_JOB. `text` is for list_from(). */
struct event *job_add(struct job *job, track_id track, enum event_kind kind, const char *text);

void job_begin(struct job *job, const char *argv);
track_id job_fork(struct job *job, track_id parent, enum fork_call call);
/* A program whose name starts with "static" is hidden. */
void job_exec(struct job *job, track_id track, const char *argv);
void job_work(struct job *job, track_id track, int64_t length_ns);
/* Faults on pages that are new, and on those that a fork had shared. They take no time. */
void job_fault(struct job *job, track_id track, int64_t new_count, int64_t shared_count);
void job_sleep(struct job *job, track_id track, int64_t length_ns);
/* It is blocked, and the probe says nothing of that. */
void job_block(struct job *job, track_id track, int64_t length_ns);
/* A reading of its accounts, as a scan takes. */
void job_scan(struct job *job, track_id track);
void job_exit(struct job *job, track_id track);
/* The child has exited, by its own clock. */
void job_wait(struct job *job, track_id parent, track_id child);
/* Forks, execs unless `argv` is NULL, works and exits. */
track_id job_start(struct job *job, track_id parent, const char *argv, int64_t length_ns);
/* Ends the root, and drops what other processes did later. */
void job_end(struct job *job);
/* Drops all that came after a random time. */
void job_cut_short(struct job *job, uint64_t *seed);
/* Makes one value of one kind of event the same extreme in all, so that sums overflow. */
void job_falsify(struct job *job, uint64_t *seed);
/* Frees the job. */
const struct report *job_report(struct job *job);

/* NULL if there is none. */
const struct command *command_named(const struct report *report, const char *name);
