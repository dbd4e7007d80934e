/* Finds the frames of JavaScript in a thread's stack, on x86-64. */
#pragma once

#include "runtimes/node/heap.h"

#define NODE_MAX_DEPTH 1024

struct node_frame {
	uint64_t fp, sp, pc;
	uint64_t function; /* 0 for any number of WebAssembly's frames */
	uint64_t bytecode; /* or anything, if the frame is not interpreted or baseline */
};

typedef VECTOR(struct node_frame) node_frame_list;

/* Lists them from the innermost. They are whole, too deep or none. */
enum runtime_reading node_walk(struct node_heap *heap, const struct unwinding *sample,
			       node_frame_list *frames);
/* From the sample's copy of the stack, or from the thread itself beyond that. 0 on failure. */
uint64_t node_stack_word(struct node_heap *heap, const struct unwinding *sample, uint64_t address);
