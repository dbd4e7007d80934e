/*
 * Joins the processes that `run --also` names to the recording of a job. They are only watched:
 * by BPF if that works, and otherwise by scans and by perf.
 */
#pragma once

#include "capture/pipeline.h"

/* Once the job's sources have started. It counts the threads that perf cannot follow. */
MUST_USE struct error *daemons_attach(struct sources *sources, int64_t *unsampled);
/* Once the job's first process has its track, and before its command starts. */
void daemons_begin(struct pipeline *pipeline, int64_t unsampled);
/* As soon as the job has ended. */
void daemons_end(struct pipeline *pipeline);
