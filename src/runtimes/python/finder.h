/* Finds CPython among the files that a process has mapped. */
#pragma once

#include "runtimes/python/layout.h"
#include "runtimes/runtime.h"

/* The interpreter in one process. A forked child's is a copy. */
struct python_process {
	struct python_layout layout;
	uint64_t address; /* of _PyRuntime */

	/* Types, once an object of each has been met. */
	uint64_t code_type, string_type, bytes_type;

	/* For code_cache.h. */
	uint64_t serial;
	bool replaces_code; /* even that which was taken to be lasting */
};

/* What one loaded file says of CPython. */
struct python_file {
	uint64_t identity;
	/* Offsets from the start of the first mapping; 0 if the symbol is not defined here. */
	uint64_t runtime, version;
	bool is_interpreter;
	bool needs_libpython;
};

/* Remembers what it has learnt of each file. A zeroed one is ready. */
struct python_finder {
	struct python_file files[256];
};

enum runtime_match python_find(struct python_finder *finder, struct remote_memory *memory,
			       struct bytes maps, struct python_process *process,
			       struct runtime_version *version);
