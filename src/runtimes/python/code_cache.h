/*
 * Gives frames their function, file and line, through one cache of code objects for all processes.
 * Code is freed and its address reused, often with its strings at their old addresses too. So an
 * entry is compared with the process's memory when it is used. That is also why forks can share it.
 *
 * Comparing is most of the cost of a stack, so it is mostly skipped for a function that a source
 * file defines. That is seldom freed, and its successor would have to have its code, its function
 * object and its globals all where they were.
 */
#pragma once

#include "base/containers/map.h"
#include "runtimes/python/code.h"

struct python_frame {
	uint64_t code;
	uint64_t instruction;
	uint32_t copy_index; /* of the thread's own bytecode; 0 for the original */
	uint64_t function, globals;
};

typedef VECTOR(struct python_frame) python_frame_list;

struct python_check {
	const struct python_frame *frame;
	uint32_t entry;
	uint32_t head, name, file; /* pieces of the batch */
};

/* The last comparison that a frame passed. One that is pushed out only costs more comparisons. */
struct python_match {
	uint64_t key, compared_at;
	uint32_t digest; /* of the code that was last seen there */
	uint32_t uses_left;
};

/* A zeroed one is ready. */
struct python_code_cache {
	struct map by_address;
	VECTOR(struct python_code *) entries; /* NULL where one proved stale */
	size_t size;
	uint64_t round;
	VECTOR(struct python_check) checks;
	struct python_match matches[4096];
	uint64_t comparisons;
	struct remote_batch batch, scratch;
};

void python_code_cache_deinit(struct python_code_cache *cache);

/* False if any frame is not what it should be, in which case `out` holds nothing of use. */
bool python_code_cache_name_frames(struct python_code_cache *cache, struct python_process *process,
				   struct remote_memory *memory, const python_frame_list *frames,
				   struct buffer *out);
