/* A piece of the critical path. */
#pragma once

#include "analysis/waits/calls.h"

/* It lies within one program of its thread, and within one SSH stretch of its task. */
struct segment {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread; /* NO_ID if nothing is known of this time */
	span_id span;
	enum state state : 8;
	bool is_inferred : 1;

	/* The rest is known only where it is blocked. */
	bool has_timed_out : 1;
	enum wait_reason reason : 8;
	enum call call : 8;
	uint32_t call_count; /* that no later segment has counted */
	object_id object;    /* or NO_ID */
	string_id peer;	     /* the name of an outsider, or NO_ID */
};

static inline bool segment_is_busy(const struct segment *segment)
{
	return segment->state == STATE_RUNNING || segment->state == STATE_RUNNABLE;
}

static inline bool segment_is_remote(const struct tree *tree, const struct segment *segment)
{
	return segment->thread != NO_ID &&
	       process_is_remote(tree_process_of(tree, segment->thread));
}

/* NO_ID if it has no thread. */
static inline process_id segment_process(const struct tree *tree, const struct segment *segment)
{
	return segment->thread == NO_ID ? NO_ID : tree->threads.items[segment->thread].process;
}
