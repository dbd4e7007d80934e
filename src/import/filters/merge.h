/*
 * Reads several recordings of samples and counts, such as an agent's windows, as one source. They
 * come one after another in the order of their starts, so time steps back where they overlap.
 */
#pragma once

#include "base/time_range.h"
#include "model/source.h"

struct merge_input {
	char *path;
	bool may_fail; /* it was only found in a folder, so a failure is a gap */
};

struct merge_options {
	const struct merge_input *inputs;
	size_t input_count;
	const char *name; /* of them all, for messages */
	struct time_range range;
	/* Called as each is about to be read. */
	void (*watch)(void *context, int fd, const char *path);
	void *context;
};

/* What the options point to must outlive the source. */
MUST_USE struct error *merge_create(const struct merge_options *options, struct source **result);
