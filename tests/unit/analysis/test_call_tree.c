#include "support/support.h"

#include "analysis/profile/call_tree.h"

#define FUNCTION_COUNT 6
#define STACK_COUNT 40

/* A forest with so few functions that most stacks recurse. */
static void grow_profile(struct profile *profile, uint64_t *seed)
{
	profile_init(profile);
	for (function_id id = 0; id < FUNCTION_COUNT; id++) {
		vector_push(&profile->functions, (struct function){ FRAME_NATIVE });
		vector_push(&profile->frames, (struct frame){ id });
	}
	for (int id = 0; id < STACK_COUNT; id++)
		vector_push(&profile->stacks,
			    (struct stack){ (stack_id)(random_below(seed, id + 1) - 1),
					    (frame_id)random_below(seed, FUNCTION_COUNT) });
}

static bool passes_through(const struct profile *profile, stack_id stack, function_id function)
{
	while (stack != NO_ID && profile_function_id_at(profile, stack) != function)
		stack = profile->stacks.items[stack].caller;
	return stack != NO_ID;
}

static void check_one_filling(struct call_tree *tree, uint64_t *seed)
{
	struct weight expected[FUNCTION_COUNT] = { 0 }, totals[FUNCTION_COUNT] = { 0 };

	for (int64_t count = random_below(seed, 30); count--;) {
		stack_id stack = (stack_id)random_below(seed, STACK_COUNT);
		struct weight weight = { 1, random_below(seed, 1000) };

		call_tree_add(tree, stack, weight);
		for (function_id id = 0; id < FUNCTION_COUNT; id++)
			if (passes_through(tree->profile, stack, id))
				weight_add(&expected[id], weight);
	}
	for (struct weighed_stack call; call_tree_take(tree, &call);)
		if (!tree->is_reentry[call.stack])
			weight_add(&totals[profile_function_id_at(tree->profile, call.stack)],
				   call.weight);
	assert_memory_equal(totals, expected, sizeof(expected));
}

static void a_function_counts_once_in_each_stack_that_has_it(void **state)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 200; trial++) {
		AUTO(profile_deinit) struct profile profile;
		AUTO(call_tree_deinit) struct call_tree tree;

		grow_profile(&profile, &seed);
		call_tree_init(&tree, &profile);
		for (int filling = 0; filling < 3; filling++)
			check_one_filling(&tree, &seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_counts_once_in_each_stack_that_has_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
