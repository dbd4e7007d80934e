/* Passes samples through the sources' queue, where they get their threads' tracks. */
#pragma once

#include "capture/sources/sources.h"

/* After perf, whether or not that works. */
void samples_source_start(struct sources *sources, int64_t sample_rate);
/* What a scan found of a thread that has run since the last. The reason may be WAIT_UNKNOWN. */
void samples_note_wait(struct sources *sources, pid_t pid, pid_t tid, enum wait_reason reason);
