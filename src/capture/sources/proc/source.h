/* The proc source: readings of the job's live processes, whenever the caller has `sources->proc`
 * scan. */
#pragma once

#include "capture/sources/proc/scanner.h"
#include "capture/sources/sources.h"

/* Only the first thread of each process is inspected unless `all_threads` is set. */
void proc_source_start(struct sources *sources, bool all_threads);
