/*
 * Gives frames their function, file and line, through one cache of code objects for all processes.
 * Code is freed and its address reused, often with its strings at their old addresses too. So an
 * entry is compared with the process's memory at each use, unless cache_policy.h allows otherwise.
 * That is also why forks can share it.
 */
#pragma once

#include "base/containers/map.h"
#include "runtimes/python/cache_policy.h"

typedef VECTOR(struct python_frame) python_frame_list;

struct python_check {
	const struct python_frame *frame;
	uint32_t entry;
	uint32_t head, name, file; /* pieces of the batch */
};

/* A zeroed one is ready. */
struct python_code_cache {
	struct map by_address;
	VECTOR(struct python_code *) entries; /* NULL where one proved stale */
	size_t size;
	uint64_t round;
	VECTOR(struct python_check) checks;
	struct python_cache_policy policy;
	struct remote_batch batch, scratch;
};

void python_code_cache_deinit(struct python_code_cache *cache);

/* False if any frame is not what it should be, in which case `out` holds nothing of use. */
bool python_code_cache_name_frames(struct python_code_cache *cache, struct python_process *process,
				   struct remote_memory *memory, const python_frame_list *frames,
				   struct buffer *out);
