#include "analysis/profile/call_tree.h"

struct links {
	stack_id first_callee;
	stack_id next_sibling;
};

/* Returns the first of the stacks that have no caller. */
static stack_id link_callees(const struct profile *profile, struct links *links)
{
	stack_id first_root = NO_ID;

	for (stack_id id = 0; id < profile->stacks.count; id++) {
		stack_id caller = profile->stacks.items[id].caller;
		stack_id *first = caller == NO_ID ? &first_root : &links[caller].first_callee;

		links[id] = (struct links){ NO_ID, *first };
		*first = id;
	}
	return first_root;
}

/* Walks depth first, and counts how often each function is on the way down. */
static void find_reentries(const struct profile *profile, bool *is_reentry)
{
	AUTO_FREE struct links *links = xcalloc(profile->stacks.count, sizeof(*links));
	AUTO_FREE uint32_t *entries = xcalloc(profile->functions.count, sizeof(*entries));

	for (stack_id at = link_callees(profile, links), next; at != NO_ID; at = next) {
		is_reentry[at] = entries[profile_function_id_at(profile, at)]++;
		for (next = links[at].first_callee; next == NO_ID && at != NO_ID;
		     at = profile->stacks.items[at].caller) {
			entries[profile_function_id_at(profile, at)]--;
			next = links[at].next_sibling;
		}
	}
}

void call_tree_init(struct call_tree *tree, const struct profile *profile)
{
	*tree = (struct call_tree){ profile, xcalloc(profile->stacks.count, sizeof(bool)),
				    xcalloc(profile->stacks.count, sizeof(uint32_t)) };
	find_reentries(profile, tree->is_reentry);
}

void call_tree_deinit(struct call_tree *tree)
{
	free(tree->is_reentry);
	free(tree->call_of);
	vector_deinit(&tree->calls);
}

static void add_weight(struct call_tree *tree, stack_id stack, struct weight weight)
{
	if (stack != NO_ID)
		weight_add(&tree->calls.items[tree->call_of[stack] - 1].weight, weight);
}

void call_tree_add(struct call_tree *tree, stack_id stack, struct weight weight)
{
	const struct stack *stacks = tree->profile->stacks.items;
	size_t first = tree->calls.count;

	for (stack_id at = stack; at != NO_ID && !tree->call_of[at]; at = stacks[at].caller)
		vector_push(&tree->calls, (struct weighed_stack){ 0 });
	stack_id at = stack;

	for (size_t end = tree->calls.count; end > first; end--, at = stacks[at].caller) {
		tree->calls.items[end - 1].stack = at;
		tree->call_of[at] = (uint32_t)end;
	}
	add_weight(tree, stack, weight);
}

bool call_tree_take(struct call_tree *tree, struct weighed_stack *call)
{
	if (!tree->calls.count)
		return false;
	*call = tree->calls.items[--tree->calls.count];
	tree->call_of[call->stack] = 0;
	add_weight(tree, tree->profile->stacks.items[call->stack].caller, call->weight);
	return true;
}
