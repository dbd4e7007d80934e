/* Finds CPython among the files that a process has mapped. */
#pragma once

#include "runtimes/python/elf.h"
#include "runtimes/python/layout.h"

/* The interpreter in one process. A forked child's is a copy. */
struct python_runtime {
	struct python_layout layout;
	uint64_t address; /* of _PyRuntime */

	/* Types, once an object of each has been met. */
	uint64_t code_type, string_type, bytes_type;

	/* For python_trust.h. */
	uint64_t process_number; /* 0 at first, and in a forked child */
	bool replaces_code;	 /* even that which was taken to be lasting */
};

enum python_search {
	PYTHON_ABSENT,
	PYTHON_TOO_EARLY, /* the kernel or the loader is still mapping it */
	PYTHON_UNKNOWN_VERSION,
	PYTHON_FOUND,
};

struct python_version {
	char text[32]; /* empty if there is no telling */
};

/* Remembers what it has learnt of each file. A zeroed one is ready. */
struct python_finder {
	struct python_known_file {
		uint64_t identity;
		struct python_elf elf;
	} files[256];
};

/* `maps` is the text of /proc/PID/maps. */
enum python_search python_find(struct python_finder *finder, struct python_memory *memory,
			       struct bytes maps, struct python_runtime *runtime,
			       struct python_version *version);
