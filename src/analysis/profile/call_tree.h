/*
 * Weighs stacks together with all that they call. Stacks share their callers, and each is visited
 * once, so the cost does not grow with their depth.
 */
#pragma once

#include "analysis/profile/profile.h"

struct weight {
	int64_t samples;
	int64_t period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period = add_known(sum->period, more.period);
}

struct weighed_stack {
	stack_id stack;
	struct weight weight;
};

struct call_tree {
	const struct profile *profile;
	bool *is_reentry;  /* of each stack: its function is also among its callers */
	uint32_t *call_of; /* of each stack: one more than its index, or 0 */
	VECTOR(struct weighed_stack) calls; /* each comes after its caller */
};

/* It starts empty. */
void call_tree_init(struct call_tree *tree, const struct profile *profile);
void call_tree_deinit(struct call_tree *tree);

/* Appends a call for the stack and each of its callers, but for those that have one already. */
void call_tree_add(struct call_tree *tree, stack_id stack, struct weight weight);
/* Removes the last call, which then has the weight of all below it too. False if there is none. */
bool call_tree_take(struct call_tree *tree, struct weighed_stack *call);
