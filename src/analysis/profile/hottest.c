#include "analysis/profile/hottest.h"

#include "analysis/profile/call_tree.h"
#include "base/patterns.h"
#include "base/text.h"

/* With fewer, any place could come out on top. */
#define FEWEST_SAMPLES 5
/* A function with less of the weight than this is only the top of a flat profile. */
#define LEAST_SHARE 0.3
/* How many of a library's frames are looked at in one stack. */
#define DEEPEST_LOOK 256

/* Whatever called one of these knows nothing of the script that it runs. */
static const char interpreters[] =
	"Builtins_Interpreter* Builtins_Baseline* Interpreter _PyEval_EvalFrame* Perl_runops_* "
	"vm_exec* luaV_execute execute_ex";
/* These only start a program or a thread, or pass a call on. */
static const char glue[] =
	"main _start __libc_start* start_thread *clone *clone3 *@plt runtime.main runtime.goexit* "
	"runtime.systemstack* std::rt::* std::thread::_State_impl* execute_native_thread_routine "
	"node::Start thread_native_entry Thread::call_run ThreadJavaMain JavaMain "
	"java.lang.Thread.run* java.lang.invoke.* jdk.internal.reflect.* *$$Lambda.* "
	"Builtins_CEntry* Builtins_Call* Builtins_*Construct* "
	"*Vectorcall* *PyObject_*Call* <module> _run_module_as_main _run_code "
	"Thread._bootstrap* Thread.run";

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

/* What is inlined from a library, as `vector::operator[]` is, counts as its caller's work. */
static stack_id skip_inlined_library(struct frame_search *own, stack_id stack)
{
	const struct stack *stacks = own->profile->stacks.items;

	while (stack != NO_ID && own->profile->frames.items[stacks[stack].frame].is_inlined &&
	       frame_search_in(own, stack) != stack)
		stack = stacks[stack].caller;
	return stack;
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

static bool is_telling(const struct profile *profile, const struct strings *strings,
		       const struct function *function, const void *context)
{
	return function->kind != FRAME_KERNEL && function_has_name(strings, function) &&
	       !patterns_match(glue, strings_get(strings, function->name));
}

static bool may_be_own(const struct profile *profile, const struct strings *strings,
		       const struct function *function, const void *context)
{
	return function_is_own(profile, strings, function, NULL) ||
	       (function->kind == FRAME_JIT && !function_has_name(strings, function)) ||
	       patterns_match(interpreters, strings_get(strings, function->name));
}

struct search {
	struct frame_search user_mode;
	struct frame_search own;
	struct frame_search maybe_own;
	struct frame_search telling;
	struct places leaves;
	int64_t total;
};

static void search_init(struct search *search, const struct profile *profile,
			const struct strings *strings)
{
	*search = (struct search){ .leaves = { profile, strings } };
	frame_search_init(&search->user_mode, profile, strings, is_of_user_mode, NULL);
	frame_search_init(&search->own, profile, strings, function_is_own, NULL);
	frame_search_init(&search->maybe_own, profile, strings, may_be_own, NULL);
	frame_search_init(&search->telling, profile, strings, is_telling, NULL);
}

static void search_deinit(struct search *search)
{
	frame_search_deinit(&search->user_mode);
	frame_search_deinit(&search->own);
	frame_search_deinit(&search->maybe_own);
	frame_search_deinit(&search->telling);
	places_deinit(&search->leaves);
}

/* The innermost frame with a telling name, if it is inside all that may be the user's; or NO_ID. */
static stack_id library_frame(struct search *search, stack_id stack)
{
	const struct stack *stacks = search->leaves.profile->stacks.items;
	stack_id frame = frame_search_in(&search->telling, stack);
	stack_id limit = frame_search_in(&search->maybe_own, stack);

	return frame != NO_ID && (limit == NO_ID || stacks[frame].depth > stacks[limit].depth)
		       ? frame
		       : NO_ID;
}

static stack_id next_library_frame(struct search *search, stack_id frame)
{
	return library_frame(search, search->leaves.profile->stacks.items[frame].caller);
}

/* The library's function that the user's innermost one was calling, or NO_ID. */
static stack_id entry_of(struct search *search, stack_id stack)
{
	stack_id entry = NO_ID, at = library_frame(search, stack);

	if (frame_search_in(&search->own, stack) == NO_ID)
		return NO_ID;
	for (int i = 0; i < DEEPEST_LOOK && at != NO_ID; i++, at = next_library_frame(search, at))
		entry = at;
	return at == NO_ID ? entry : NO_ID;
}

/* Of the places that have a key. */
static stack_id find_caller(struct search *search, const struct places *places, int64_t key)
{
	AUTO(places_deinit) struct places callers = { places->profile, places->strings };

	vector_for_each(place, &places->all)
		if (place->key == key &&
		    frame_search_in(&search->own, place->stack) != place->stack)
			places_add(&callers, frame_search_in(&search->own, place->stack),
				   place->weight);
	return places_heaviest(&callers).stack;
}

static struct bytes name_at(const struct places *places, stack_id stack)
{
	return function_plain_name(places->profile, places->strings,
				   profile_function_at(places->profile, stack));
}

static struct hottest hottest_leaf(struct search *search, struct place leaf)
{
	const struct places *leaves = &search->leaves;
	AUTO(places_deinit) struct places entries = { leaves->profile, leaves->strings };

	vector_for_each(other, &leaves->all)
		if (other->key == leaf.key)
			places_add(&entries, entry_of(search, other->stack), other->weight);
	struct place entry = places_heaviest(&entries);
	bool is_news = entry.weight > leaf.weight / 2 &&
		       !text_same(name_at(leaves, entry.stack), name_at(leaves, leaf.stack));

	return (struct hottest){ leaf.stack, find_caller(search, leaves, leaf.key),
				 is_news ? entry.stack : NO_ID, .weight = leaf.weight };
}

/* The library's function that the user's code spent more than half of the weight in. */
static struct hottest hottest_entry(struct search *search)
{
	const struct places *leaves = &search->leaves;
	AUTO(places_deinit) struct places entries = { leaves->profile, leaves->strings };

	vector_for_each(leaf, &leaves->all)
		places_add(&entries, entry_of(search, leaf->stack), leaf->weight);
	struct place entry = places_heaviest(&entries);

	if (entry.weight <= search->total / 2)
		return NO_HOTTEST;
	return (struct hottest){ entry.stack, find_caller(search, &entries, entry.key), NO_ID, true,
				 entry.weight };
}

/* The innermost function of any library that has more than half of the weight below it. */
static struct hottest hottest_subtree(struct search *search)
{
	const struct profile *profile = search->leaves.profile;
	AUTO_FREE struct subtree {
		int64_t weight;
		const struct place *last_leaf; /* so that a recursion counts once */
		stack_id stack;
	} *subtrees = xcalloc(profile->functions.count, sizeof(*subtrees));
	const struct subtree *best = NULL;

	vector_for_each(leaf, &search->leaves.all) {
		stack_id at = library_frame(search, leaf->stack);

		for (int i = 0; i < DEEPEST_LOOK && at != NO_ID;
		     i++, at = next_library_frame(search, at)) {
			struct subtree *subtree = &subtrees[profile_function_id_at(profile, at)];

			if (subtree->last_leaf != leaf)
				*subtree =
					(struct subtree){ add_known(subtree->weight, leaf->weight),
							  leaf, at };
		}
	}
	for (const struct subtree *at = subtrees; at < subtrees + profile->functions.count; at++)
		if (at->weight > search->total / 2 &&
		    (!best || (compare64(best->weight, at->weight)
				       ?: compare64(profile->stacks.items[at->stack].depth,
						    profile->stacks.items[best->stack].depth)) > 0))
			best = at;
	return best ? (struct hottest){ best->stack, NO_ID, NO_ID, true, best->weight }
		    : NO_HOTTEST;
}

/* For a profile in which no one function stands out. */
static struct hottest hottest_inclusive(struct search *search, struct tally_view rows)
{
	struct hottest entry = hottest_entry(search);

	if (entry.function != NO_ID)
		return entry;
	struct place common = find_common_caller(&search->own, rows, search->total);

	return common.stack == NO_ID
		       ? hottest_subtree(search)
		       : (struct hottest){ common.stack, NO_ID, NO_ID, true, common.weight };
}

static struct hottest hottest_of(struct search *search, struct tally_view rows)
{
	struct place leaf = places_heaviest(&search->leaves);

	if (ratio(leaf.weight, search->total) < LEAST_SHARE)
		return hottest_inclusive(search, rows);
	struct hottest hottest = hottest_leaf(search, leaf);

	/* A part of one call says less than the whole of it. */
	if (hottest.entry != NO_ID && leaf.weight <= search->total / 2) {
		struct hottest entry = hottest_entry(search);

		return entry.function == NO_ID ? hottest : entry;
	}
	if (leaf.key >= 0 || hottest.caller != NO_ID)
		return hottest;
	/* Any name says more than that of a binary. */
	struct hottest named = hottest_subtree(search);

	return named.function == NO_ID ? hottest : named;
}

struct hottest hottest_find(const struct profile *profile, const struct strings *strings,
			    struct tally_view rows)
{
	AUTO(search_deinit) struct search search;
	int64_t sample_count = 0;

	search_init(&search, profile, strings);
	for (const struct tally_row *row = rows.rows; row < rows.rows + rows.count; row++) {
		stack_id leaf = skip_inlined_library(&search.own,
						     frame_search_in(&search.user_mode, row->item));

		places_add(&search.leaves, name_within_binary(&search.leaves, leaf), row->sum);
		search.total = add_known(search.total, row->sum);
		sample_count = add_known(sample_count, row->count);
	}
	struct hottest hottest =
		sample_count < FEWEST_SAMPLES ? NO_HOTTEST : hottest_of(&search, rows);

	hottest.total = search.total;
	return hottest;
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
	AUTO_FREE char *entry = hottest->entry == NO_ID
					? NULL
					: stack_describe_frame(profile, strings, hottest->entry);

	return xasprintf("%s%s%s, called from %s", function, entry ? ", under " : "", entry ?: "",
			 caller);
}
