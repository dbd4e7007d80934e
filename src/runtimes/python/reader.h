/* Reads the Python stack of one thread of a running process. */
#pragma once

#include "runtimes/python/walk.h"

/* Starts zeroed but for `native_id` and `is_main`. The rest is hints, checked on use. */
struct python_thread {
	uint64_t native_id; /* its tid in its own pid namespace */
	bool is_main;
	struct python_state state;
	uint64_t only_interpreter;
	struct python_trail trail;
};

/* A zeroed one is ready, once it has `has_thread`. */
struct python_reader {
	/* Whether the process being read has a thread with this id in its own pid namespace. */
	bool (*has_thread)(pid_t tid, uint64_t native_id);
	struct python_names names;
	struct python_snapshot snapshot;
	struct python_states states;
	python_frame_list frames;
	struct buffer stack; /* the result, as python_names_append() writes it */
};

void python_reader_deinit(struct python_reader *reader);

enum python_reading {
	PYTHON_READ_WHOLE,
	PYTHON_READ_TOO_DEEP, /* only the innermost frames */
	PYTHON_READ_NO_FRAMES,
	PYTHON_READ_TORN,
	PYTHON_READ_NO_RUNTIME,
};

enum python_reading python_reader_read(struct python_reader *reader, struct python_runtime *runtime,
				       struct python_memory *memory, struct python_thread *thread);
