/* The least of a CPython that has a stack: one frame, of "f" in the file "f", under a marker. */
#pragma once

#include "runtimes/python/finder.h"

extern const struct runtime python_runtime;

#define HEAP_ROW_COUNT 11
#define HEAP_ROW_WORDS 32
#define HEAP_THREAD 7

/* Each row is an object, and the first is _PyRuntime. */
struct python_heap {
	uint64_t rows[HEAP_ROW_COUNT][HEAP_ROW_WORDS];
};

/* Its pointers are those that it would have at `address`. Fields that fit no row are left out. */
void python_heap_build(struct python_heap *heap, uint64_t address,
		       const struct python_layout *layout);

/* The main thread of such a process. */
struct runtime_target python_target_of(struct python_process *process, pid_t pid);
void python_target_deinit(struct runtime_target *target);
