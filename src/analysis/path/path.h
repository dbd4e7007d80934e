/* The critical path: the chain of work and waits, ending in the job's end, that tiles its time. */
#pragma once

#include "analysis/process/timeline.h"
#include "analysis/spans/spans.h"

/* It lies within one program of its thread. */
struct segment {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread; /* NO_ID if nothing is known of this time */
	span_id span;
	string_id peer; /* only where blocked: the name of an outsider, or NO_ID */
	enum state state : 8;
	enum wait_reason reason : 8; /* only where blocked */
	bool is_inferred;
};

/* Fills `path` with segments, latest first, so that spill_read() gives them in time order. */
void path_walk(const struct timeline *timeline, const struct spans *spans, int64_t wall_ns,
	       struct spill *path);
