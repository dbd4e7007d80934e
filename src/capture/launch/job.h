/*
 * The command's first process, as its parent sees it: forked early, held at a gate while the
 * sources attach, and reaped. A gate is a pipe that opens when every holder has closed its end. So
 * a process of ours that crashes lets the job go, and none still has the job's descriptors by then.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "capture/launch/job_state.h"
#include "capture/launch/user.h"
#include "capture/sources/descendants.h"

struct launch {
	char *const *argv;
	char *const *envp;
	bool stdout_to_stderr;
	void (*before_exec)(void *context); /* run by the child, unless it is NULL */
	void *context;
	const struct user *user; /* NULL for our own */
	bool has_probe;		 /* inside its first program, and with a ring to read */
	bool is_remote;		 /* see process_group.h */
	bool is_traced;		 /* if so, our other children may attach to it while it waits */
};

/* A child that we reaped: the job's first process, or an orphan that came to us. */
struct reaped {
	int64_t time_ns;
	pid_t pid;
	int status;
	struct usage own;
	struct usage total; /* with the children that it reaped */
	int64_t max_rss_bytes;
};

/* What waitid() said of an end, in the form that waitpid() gives. */
int wait_status_of(const siginfo_t *info);

struct pipe {
	int reader;
	int writer;
};

struct job {
	struct launch launch; /* may be changed until the fork */
	struct job_state *state;
	int signal_fd;		      /* readable when job_poll() has work */
	struct pipe supervisors_gate; /* which its helpers hold too */
	struct pipe parents_gate;
	struct pipe requests; /* to the relay */
	sigset_t original_mask;
	struct sigaction original_sigchld;
	struct rlimit original_core_limit;

	/* Known only to its parent. */
	pid_t pid;
	bool is_prepared;
	bool has_ended;
	int status;
	struct rusage rusage;
	struct descendants descendants;
	pid_t tracer; /* 0 if there is none, or once it is reaped */
};

/* Blocks signals, and allocates nothing. False, with errno, on failure. Deinit it either way. */
MUST_USE bool job_init(struct job *job, struct launch launch);
void job_deinit(struct job *job);

MUST_USE struct error *job_fork(struct job *job);
/* Takes charge of a child that is no part of the job, and ends no later than its first process. */
void job_take_tracer(struct job *job, pid_t tracer);
/* The slow part of job_start_command(), done early: awaits the helpers, makes the job's group. */
void job_prepare(struct job *job);
/* Gives up our copies of the job's descriptors, and our hold on the gates. */
void job_start_command(struct job *job);
/* Ends a job that is still at its gates, without its having run anything. */
void job_cancel(struct job *job);
/* Runs the command in this very process. Returns only if that fails, with the cause. */
int job_exec(const struct job *job);

typedef void reap_handler(void *context, const struct reaped *reaped);

/* Hands signals to the relay, and reaps children. It never blocks. `handler` may be NULL. */
void job_poll(struct job *job, reap_handler *handler, void *context);
/* Goes on doing so until the job ends. */
void job_wait(struct job *job);
/* Once it has ended: whether the command ran at all, and why its exec failed if it did. */
bool job_has_run(const struct job *job);
MUST_USE struct error *job_exec_error(const struct job *job);
/* When all that matters is saved: takes back the terminal, and lets signals end us again. */
void job_finish(struct job *job);
