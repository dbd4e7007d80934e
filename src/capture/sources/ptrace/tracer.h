/*
 * Starts the tracer. It is a process of its own, `lp-tracer`, so the job never waits for a
 * recorder that is busy or stopped, and the recorder remains an ordinary parent to the job.
 *
 * It never detaches from anything. It ends, when the command does or the recorder dies, and the
 * kernel then lets every tracee go on as it was.
 */
#pragma once

#include "capture/launch/job.h"
#include "capture/sources/probe/ring.h"

/*
 * Attaches to a job that was forked with `is_traced`, and is still at its gates. Each message
 * goes into the resulting ring, and all are there by the time that the job is seen to end.
 */
MUST_USE struct error *tracer_start(struct job *job, struct ring **result);
/* Does that for a job that runs nothing. */
MUST_USE struct error *tracer_try(void);
