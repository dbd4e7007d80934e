/* The inside of the tracer: it answers every stop of every thread of the job. */
#pragma once

#include "capture/sources/probe/ring.h"

/* Returns 0, or why it could not. The process is not stopped. */
int tracer_loop_seize(pid_t root);
/* Returns when that process has ended. Its parent hears of that only once the caller exits. */
void tracer_loop_run(pid_t root, struct ring *ring);
