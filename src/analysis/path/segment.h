/* A piece of the critical path. */
#pragma once

#include "analysis/process/timeline.h"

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
