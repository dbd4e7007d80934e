#include "analysis/diff/step_change.h"

static const struct run *typical_run(const struct run_set *set, enum side side, int64_t median)
{
	const struct run *best = NULL;

	vector_for_each(run, &set->runs)
		if (run->side == side && is_known(run->steps.count) &&
		    (!best || llabs(run->steps.count - median) < llabs(best->steps.count - median)))
			best = run;
	return best;
}

static int by_excess(const void *left, const void *right)
{
	const struct trigger_row *a = left, *b = right;

	return compare64(b->excess, a->excess)
		?: compare64(b->trigger.reader_count, a->trigger.reader_count)
		?: compare64(a->trigger.path, b->trigger.path)
		?: compare64(a->trigger.is_rewritten, b->trigger.is_rewritten);
}

/* `other` may be NULL. */
static void rank_triggers(struct side_triggers *side, const struct run *other)
{
	const trigger_list *others = other ? &other->steps.triggers : &(trigger_list){ 0 };
	AUTO(map_deinit) struct map other_by_path = { 0 };

	vector_for_each(trigger, others)
		if (trigger->path != NO_ID)
			map_put(&other_by_path, trigger->path, (uint32_t)(trigger - others->items));
	vector_for_each(trigger, &side->run->steps.triggers) {
		uint32_t same = map_get(&other_by_path, trigger->path);
		int64_t shared =
			same < others->count ? trigger_step_count(&others->items[same]) : 0;

		vector_push(&side->rows,
			    (struct trigger_row){ *trigger, trigger_step_count(trigger) - shared });
	}
	vector_sort(&side->rows, by_excess);
}

void step_change_init(struct step_change *change, const struct run_set *set)
{
	AUTO_FREE int64_t *counts = xcalloc(set->runs.count, sizeof(*counts));

	for (size_t i = 0; i < set->runs.count; i++)
		counts[i] = set->runs.items[i].steps.count;
	*change = (struct step_change){ change_between(set, counts) };
	for (enum side side = 0; side < SIDE_COUNT; side++)
		change->sides[side].run = typical_run(set, side, change->count.sides[side].median);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (change->sides[side].run)
			rank_triggers(&change->sides[side], change->sides[!side].run);
}

void step_change_deinit(struct step_change *change)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		vector_deinit(&change->sides[side].rows);
}
