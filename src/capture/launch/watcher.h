/*
 * SIGKILL and SIGSTOP cannot be caught, so the relay cannot pass them to a job that has a group of
 * its own. The watcher is the relay's parent. From outside our group it sees what happens to the
 * relay, and does the same to the job.
 */
#pragma once

#include "capture/launch/job_state.h"

/* Returns when the relay has ended. */
void watcher_serve(const struct job_state *state, pid_t relay);
