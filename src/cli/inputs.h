/* The files that a verb's operands stand for. */
#pragma once

#include "base/containers/vector.h"
#include "import/filters/merge.h"

/* Zeroed at first. */
struct inputs {
	VECTOR(struct merge_input) files;
	bool has_windows; /* a folder was an agent's */
};

void inputs_deinit(struct inputs *inputs);

/*
 * Adds a file, or "-", or what a folder holds: an agent's finished windows; else its recordings;
 * else all its files. It is an error if that is nothing.
 */
MUST_USE struct error *inputs_add(struct inputs *inputs, const char *path);
