/*
 * Decides when cached code may be used without comparing it with the process's memory, which is
 * most of the cost of a stack. A function that a source file defines is seldom freed, and its
 * successor would have to have its code, its function object and its globals all where they were.
 */
#pragma once

#include "runtimes/python/code.h"

struct python_frame {
	uint64_t code;
	uint64_t instruction;
	uint32_t copy_index; /* of the thread's own bytecode; 0 for the original */
	uint64_t function, globals;
};

/* A zeroed one is ready. A record that is pushed out only costs more comparisons. */
struct python_cache_policy {
	uint64_t comparisons;
	struct python_cache_record {
		uint64_t key, compared_at;
		uint32_t digest; /* of the code that was last seen there */
		uint32_t uses_left;
	} records[4096];
};

/* Whether `code` can be taken to be the frame's. Each yes brings the next comparison nearer. */
bool python_cache_policy_may_skip(struct python_cache_policy *policy,
				  const struct python_process *process,
				  const struct python_frame *frame, const struct python_code *code);
/* `code` has just been compared, and is the frame's. */
void python_cache_policy_note_match(struct python_cache_policy *policy,
				    struct python_process *process,
				    const struct python_frame *frame,
				    const struct python_code *code);
