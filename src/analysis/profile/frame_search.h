/*
 * Finds the innermost frame of a stack whose function passes a test. Answers are kept, so each
 * function is tested once and each stack is visited once, however many stacks are asked about.
 */
#pragma once

#include "analysis/profile/profile.h"

typedef bool function_test(const struct profile *profile, const struct strings *strings,
			   const struct function *function, const void *context);

struct frame_search {
	const struct profile *profile;
	const struct strings *strings;
	function_test *test;
	const void *context;
	uint8_t *verdicts; /* by function */
	uint32_t *answers; /* by stack: two more than the answer, or 0 */
};

void frame_search_init(struct frame_search *search, const struct profile *profile,
		       const struct strings *strings, function_test *test, const void *context);
void frame_search_deinit(struct frame_search *search);

/* The part of `stack` that ends in that frame. It is NO_ID if there is none, or `stack` is. */
stack_id frame_search_in(struct frame_search *search, stack_id stack);
