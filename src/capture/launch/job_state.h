/* What the processes around a job tell each other, in memory that they share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct job_state {
	/* Set before any of them is forked. */
	pid_t caller;	  /* who started us */
	pid_t supervisor; /* the process that it started */
	pid_t group;	  /* that it gave us */
	bool is_remote;
	bool job_may_take_terminal;
	bool job_may_lead_group; /* as it would bare */

	_Atomic pid_t recorder; /* these two are 0 while there is none */
	_Atomic pid_t relay;
	_Atomic pid_t pid;	   /* the job's first process, once it is forked */
	_Atomic bool is_cancelled; /* it must not run */
	_Atomic bool has_watcher;
	_Atomic bool job_leads_group;
	_Atomic bool is_at_gate;
	_Atomic bool has_reached_exec;
	_Atomic int exec_errno;
	_Atomic int stop_signal;  /* with which the supervisor is to stop, as the job has */
	_Atomic bool is_stopping; /* it has taken that, and has not been continued yet */
	_Atomic int status;
	_Atomic bool has_ended; /* set before it is reaped, so `pid` cannot have been reused */
	_Atomic bool is_saved;	/* the recorder has only its summary left to print */
};
