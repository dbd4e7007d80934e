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
struct python_trust {
	uint64_t process_count, comparisons;
	struct python_record {
		uint64_t key, compared_at;
		uint32_t digest; /* of the code that was last seen there */
		uint32_t uses_left;
	} records[4096];
};

/* Whether `code` can be taken to be the frame's. Each yes brings the next comparison nearer. */
bool python_trust_use(struct python_trust *trust, const struct python_runtime *runtime,
		      const struct python_frame *frame, const struct python_code *code);
/* `code` has just been compared, and is the frame's. */
void python_trust_confirm(struct python_trust *trust, struct python_runtime *runtime,
			  const struct python_frame *frame, const struct python_code *code);
