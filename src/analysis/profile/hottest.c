#include "analysis/profile/hottest.h"

#include "analysis/profile/call_tree.h"

/* With fewer, any place could come out on top. */
#define FEWEST_SAMPLES 5
/* A function with less of the weight than this is only the top of a flat profile. */
#define LEAST_SHARE 0.3

/* Frames, grouped by their functions. Those with no name are grouped by their binaries. */
struct places {
	const struct profile *profile;
	const struct strings *strings;
	VECTOR(struct place) all;
};

struct place {
	int64_t key;
	int64_t line;
	stack_id stack;
	int64_t weight;
};

static void places_deinit(struct places *places)
{
	vector_deinit(&places->all);
}

static int64_t key_of(const struct places *places, stack_id stack)
{
	const struct function *function = profile_function_at(places->profile, stack);

	return function_has_name(places->strings, function)
		       ? profile_function_id_at(places->profile, stack)
		       : -1 - (int64_t)function->module;
}

static void places_add(struct places *places, stack_id stack, int64_t weight)
{
	const struct profile *profile = places->profile;

	if (stack != NO_ID)
		vector_push(&places->all,
			    (struct place){
				    key_of(places, stack),
				    profile->frames.items[profile->stacks.items[stack].frame].line,
				    stack, known_or(weight, 0) });
}

static int by_key_and_line(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return compare64(a->key, b->key) ?: compare64(a->line, b->line)
					 ?: compare64(a->stack, b->stack);
}

/* The heaviest function with all its weight, at its heaviest line. */
static struct place places_heaviest(struct places *places)
{
	struct place best = { .stack = NO_ID }, function = best, line = best;
	int64_t best_line_weight = 0;

	vector_sort(&places->all, by_key_and_line);
	vector_for_each(place, &places->all) {
		if (function.stack == NO_ID || place->key != function.key) {
			function = line = (struct place){ place->key, place->line, place->stack };
			best_line_weight = 0;
		} else if (place->line != line.line) {
			line = (struct place){ place->key, place->line, place->stack };
		}
		function.weight = add_known(function.weight, place->weight);
		line.weight = add_known(line.weight, place->weight);
		if (line.weight > best_line_weight) {
			best_line_weight = line.weight;
			function.stack = line.stack;
		}
		if (function.weight > best.weight)
			best = function;
	}
	return best;
}

static bool is_of_user_mode(const struct profile *profile, const struct strings *strings,
			    const struct function *function, const void *context)
{
	return function->kind != FRAME_KERNEL && function->kind != FRAME_THREAD;
}

/* A stripped library names only its entry points, so one of those stands for what it calls. */
static stack_id name_within_binary(const struct places *places, stack_id stack)
{
	enum {
		FURTHEST = 16
	};
	stack_id at = stack;

	for (int i = 0; i < FURTHEST && at != NO_ID; i++) {
		const struct function *function = profile_function_at(places->profile, at);

		if (function->module != profile_function_at(places->profile, stack)->module)
			break;
		if (function_has_name(places->strings, function))
			return at;
		at = places->profile->stacks.items[at].caller;
	}
	return stack;
}

/* The innermost of the user's functions that has more than half of the weight below it. */
static struct place find_common_caller(struct frame_search *own, struct tally_view rows,
				       int64_t total)
{
	AUTO_FREE int64_t *weights = xcalloc(own->profile->functions.count, sizeof(*weights));
	AUTO(places_deinit) struct places calls = { own->profile, own->strings };
	AUTO(places_deinit) struct places lines = { own->profile, own->strings };
	AUTO(call_tree_deinit) struct call_tree tree;
	const struct stack *stacks = own->profile->stacks.items;
	const struct place *best = NULL;

	call_tree_init(&tree, own->profile);
	for (const struct tally_row *row = rows.rows; row < rows.rows + rows.count; row++)
		call_tree_add(&tree, row->item, (struct weight){ row->count, row->sum });
	for (struct weighed_stack call; call_tree_take(&tree, &call);)
		if (!tree.is_reentry[call.stack] && frame_search_in(own, call.stack) == call.stack)
			places_add(&calls, call.stack, call.weight.period);
	vector_for_each(call, &calls.all)
		weights[call->key] = add_known(weights[call->key], call->weight);
	vector_for_each(call, &calls.all)
		if (weights[call->key] > total / 2 &&
		    (!best || (compare64(weights[best->key], weights[call->key])
				       ?: compare64(stacks[call->stack].depth,
						    stacks[best->stack].depth)) > 0))
			best = call;
	vector_for_each(call, &calls.all)
		if (best && call->key == best->key)
			vector_push(&lines.all, *call);
	return places_heaviest(&lines);
}

struct hottest hottest_find(const struct profile *profile, const struct strings *strings,
			    struct tally_view rows)
{
	AUTO(places_deinit) struct places leaves = { profile, strings };
	AUTO(places_deinit) struct places callers = { profile, strings };
	AUTO(frame_search_deinit) struct frame_search user_mode, own;
	int64_t total = 0, sample_count = 0;

	frame_search_init(&user_mode, profile, strings, is_of_user_mode, NULL);
	frame_search_init(&own, profile, strings, function_is_own, NULL);
	for (const struct tally_row *row = rows.rows; row < rows.rows + rows.count; row++) {
		places_add(&leaves,
			   name_within_binary(&leaves, frame_search_in(&user_mode, row->item)),
			   row->sum);
		total = add_known(total, row->sum);
		sample_count = add_known(sample_count, row->count);
	}
	if (sample_count < FEWEST_SAMPLES)
		return (struct hottest){ NO_ID, NO_ID, .total = total };
	struct place leaf = places_heaviest(&leaves);

	if (ratio(leaf.weight, total) < LEAST_SHARE) {
		struct place common = find_common_caller(&own, rows, total);

		return (struct hottest){ common.stack, NO_ID, true, common.weight, total };
	}
	if (frame_search_in(&own, leaf.stack) != leaf.stack)
		vector_for_each(other, &leaves.all)
			if (other->key == leaf.key)
				places_add(&callers, frame_search_in(&own, other->stack),
					   other->weight);
	return (struct hottest){ leaf.stack, places_heaviest(&callers).stack, false, leaf.weight,
				 total };
}

char *hottest_describe(const struct profile *profile, const struct strings *strings,
		       const struct hottest *hottest)
{
	if (hottest->function == NO_ID)
		return NULL;
	AUTO_FREE char *function = stack_describe_frame(profile, strings, hottest->function);

	if (hottest->caller == NO_ID)
		return xasprintf("%s%s", function,
				 hottest->is_inclusive ? " and what it calls" : "");
	AUTO_FREE char *caller = stack_describe_frame(profile, strings, hottest->caller);

	return xasprintf("%s, called from %s", function, caller);
}
