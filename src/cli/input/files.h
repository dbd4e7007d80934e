/* The files that a verb's operands stand for. */
#pragma once

#include "base/containers/vector.h"
#include "import/filters/merge.h"

/* Zeroed at first. */
struct input_files {
	VECTOR(struct merge_input) files;
	bool has_windows; /* a folder was an agent's */
};

void input_files_deinit(struct input_files *inputs);

/*
 * Adds a file, or "-", or what a folder holds: an agent's finished windows; else its recordings;
 * else all its files. It is an error if that is nothing.
 */
MUST_USE struct error *input_files_add(struct input_files *inputs, const char *path);
