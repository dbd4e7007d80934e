/*
 * A helper process in our process group, which sees that each signal reaches the job once. One that
 * it gets too was sent to the whole group; any other was meant for the job's first process alone.
 * It also stops the supervisor when the job stops, and continues it when the job goes on.
 */
#pragma once

#include "capture/launch/job_state.h"

struct relay_request {
	int signal;
	enum {
		SUPERVISOR_GOT_SIGNAL,
		RECORDER_GOT_SIGNAL,
		JOB_WAS_STOPPED,
	} kind;
	pid_t sender;
};

/*
 * The helper's whole life, with every signal blocked. It ends once `requests` has no writer, and
 * nothing is left in a group that we made for the job.
 */
void relay_serve(struct job_state *state, int requests);

/* Never blocks. If the helper is gone, this does what it can by itself. */
void relay_send(struct job_state *state, int requests, struct relay_request request);
