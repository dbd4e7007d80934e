/* The critical path: the chain of work and waits, ending in the job's end, that tiles its time. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/spans/spans.h"

/* Fills `path` with segments, latest first, so that spill_read() gives them in time order. */
void path_walk(const struct graph *graph, struct spill *path);
