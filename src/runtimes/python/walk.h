/* Follows CPython's lists of interpreters, of threads and of frames. */
#pragma once

#include "runtimes/python/code_cache.h"

#define PYTHON_MAX_DEPTH 1024

/* A thread has a state in each interpreter that it has entered. */
struct python_state {
	uint64_t address;
	uint64_t native_id; /* the tid that the thread saw for itself */
};

struct python_states {
	VECTOR(struct python_state) list; /* the newest interpreter's come first */
	uint64_t only_interpreter;	  /* 0 unless there is exactly one */
};

/* False if _PyRuntime itself is unreadable. Before Py_Initialize() the list is empty. */
bool python_list_states(const struct python_process *process, struct remote_memory *memory,
			struct python_states *states);

enum python_walk {
	PYTHON_WALK_WHOLE,
	PYTHON_WALK_TOO_DEEP,
	PYTHON_WALK_TORN,
	PYTHON_WALK_NO_STATE, /* it is no longer that thread's */
};

/* Appends the frames, innermost first. Their code has yet to be checked. */
enum python_walk python_walk(const struct python_layout *layout, struct remote_snapshot *snapshot,
			     struct python_state state, python_frame_list *frames);
