/*
 * Names a function from its SharedFunctionInfo. Names are kept by the ids of the script and of the
 * function in it, which V8 never reuses, and not by any address. So they cannot go stale.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "runtimes/node/heap.h"

/* Some frames, as runtime_frame_append() wrote them in a buffer. */
struct node_slice {
	uint32_t start, size;
};

struct node_functions {
	KEYED_VECTOR(struct node_slice) known;
	struct buffer frames, text;
	struct node_script_lines {
		uint64_t key;
		VECTOR(uint32_t) before_step; /* how many lines end before each NODE_LINES_STEP */
	} scripts[127];
};

void node_functions_deinit(struct node_functions *functions);

/* The SharedFunctionInfo of a JSFunction. It has no type if either is something else. */
struct node_object node_function_shared(struct node_heap *heap, uint64_t function);
/* What tells it from every other function. 0 for a builtin, and for anything else. */
uint64_t node_function_key(struct node_heap *heap, struct node_object shared);
/* Appends its frame, unless it is a builtin with no name. False if it cannot be read. */
bool node_function_append(struct node_functions *functions, struct node_heap *heap,
			  struct node_object shared, struct buffer *out);
