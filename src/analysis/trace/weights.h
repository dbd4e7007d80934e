/* The weighted times of a build's steps: each moment is shared among those that were running. */
#pragma once

#include "analysis/trace/slices.h"

/* Of one step, or of all those whose output has one extension. */
struct weighted_time {
	string_id name;
	string_id extension;
	int64_t count;
	int64_t start_ns; /* only of a step */
	int64_t total_ns;
	int64_t weighted_ns;
};

/* The lists have the greatest weighted time first. */
struct weights {
	VECTOR(struct weighted_time) steps;
	VECTOR(struct weighted_time) extensions;
	int64_t total_ns;
};

struct weights *weights_create(const struct slices *slices, struct strings *strings);
void weights_destroy(struct weights *weights);
