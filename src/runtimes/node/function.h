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

static inline struct bytes node_slice_of(const struct buffer *frames, struct node_slice slice)
{
	return (struct bytes){ frames->data + slice.start, slice.size };
}

/* A cache that has more frames than this is emptied. */
#define NODE_MAX_CACHE_BYTES (4 << 20)

struct node_functions {
	KEYED_VECTOR(struct node_slice) known;
	struct buffer frames, name;
	struct node_script {
		uint64_t key;
		struct buffer name;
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
