#include "analysis/profile/frame_search.h"

enum verdict {
	UNTESTED,
	FAILS,
	PASSES,
};

void frame_search_init(struct frame_search *search, const struct profile *profile,
		       const struct strings *strings, function_test *test, const void *context)
{
	*search = (struct frame_search){ profile, strings, test, context };
	search->verdicts = xcalloc(profile->functions.count, sizeof(*search->verdicts));
	search->answers = xcalloc(profile->stacks.count, sizeof(*search->answers));
}

void frame_search_deinit(struct frame_search *search)
{
	free(search->verdicts);
	free(search->answers);
}

static bool passes(struct frame_search *search, stack_id stack)
{
	const struct profile *profile = search->profile;
	uint8_t *verdict = &search->verdicts[profile_function_id_at(profile, stack)];

	if (*verdict == UNTESTED)
		*verdict =
			FAILS + search->test(profile, search->strings,
					     profile_function_at(profile, stack), search->context);
	return *verdict == PASSES;
}

stack_id frame_search_in(struct frame_search *search, stack_id stack)
{
	const struct stack *stacks = search->profile->stacks.items;
	stack_id end = stack;

	while (end != NO_ID && !search->answers[end] && !passes(search, end))
		end = stacks[end].caller;
	stack_id answer = end != NO_ID && search->answers[end] ? search->answers[end] - 2 : end;

	for (; stack != end; stack = stacks[stack].caller)
		search->answers[stack] = answer + 2;
	return answer;
}
