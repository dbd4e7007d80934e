#include "analysis/profile/hotspots.h"

#include "analysis/process/programs.h"
#include "analysis/profile/event_union.h"

/* By self, and as many by total. */
#define KEPT_PER_GROUP 20
#define READ_AHEAD 64

/* The rows of the present group. */
struct ranker {
	struct call_tree *tree;
	struct hot_table *table;
	bool keeps_all;
	size_t *row_of; /* of each function: one more than its index, or 0 */
};

/* Of the stack's innermost function. NULL if that is not ranked. */
static struct hotspot *row_for(struct ranker *ranker, const struct hot_group *group, stack_id stack)
{
	const struct profile *profile = ranker->tree->profile;
	function_id function = profile_function_id_at(profile, stack);

	if (!ranker->row_of[function]) {
		struct hotspot row = { group->id, function, profile->stacks.items[stack].depth };

		if (!ranker->keeps_all && profile->functions.items[function].kind == FRAME_THREAD)
			return NULL;
		ranker->row_of[function] = 1 + vector_push(&ranker->table->rows, row);
	}
	return &ranker->table->rows.items[ranker->row_of[function] - 1];
}

static void add_stack(struct ranker *ranker, struct hot_group *group, const struct tally_row *stack)
{
	struct weight weight = { stack->count, stack->sum };
	struct hotspot *row = row_for(ranker, group, stack->item);
	size_t known_count = ranker->tree->calls.count;

	weight_add(&group->weight, weight);
	if (row)
		weight_add(&row->self, weight);
	call_tree_add(ranker->tree, stack->item, weight);
	/* A row has the depth at which its function is first met, from the inside out. */
	for (size_t i = ranker->tree->calls.count; i > known_count; i--)
		row_for(ranker, group, ranker->tree->calls.items[i - 1].stack);
}

static void add_totals(struct ranker *ranker, const struct hot_group *group)
{
	for (struct weighed_stack call; call_tree_take(ranker->tree, &call);) {
		struct hotspot *row = row_for(ranker, group, call.stack);

		if (row && !ranker->tree->is_reentry[call.stack])
			weight_add(&row->total, call.weight);
	}
}

int hotspot_by_falling_total(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;
	int order = compare64(b->total.period, a->total.period);

	order = order ?: compare64(a->depth, b->depth);
	return order ?: compare64(a->function, b->function);
}

static int by_falling_self(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;

	return compare64(b->self.period, a->self.period) ?: hotspot_by_falling_total(a, b);
}

static void finish_group(struct ranker *ranker, struct hot_group *group)
{
	struct hot_table *table = ranker->table;

	group->count = table->rows.count - group->first;
	if (!group->count)
		return;
	struct hotspot *rows = &table->rows.items[group->first];

	for (size_t i = 0; i < group->count; i++)
		ranker->row_of[rows[i].function] = 0;
	qsort(rows, group->count, sizeof(*rows), by_falling_self);
	if (ranker->keeps_all || group->count <= 2 * (size_t)KEPT_PER_GROUP)
		return;
	qsort(rows + KEPT_PER_GROUP, group->count - KEPT_PER_GROUP, sizeof(*rows),
	      hotspot_by_falling_total);
	group->count = 2 * (size_t)KEPT_PER_GROUP;
	qsort(rows, group->count, sizeof(*rows), by_falling_self);
	table->rows.count = group->first + group->count;
}

static int by_falling_weight(const void *left, const void *right)
{
	const struct hot_group *a = left, *b = right;

	return compare64(b->weight.period, a->weight.period) ?: compare64(a->id, b->id);
}

static int by_group_and_stack(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return compare64(a->group, b->group) ?: compare64(a->item, b->item);
}

static uint32_t group_of(const struct sample_context *context, const struct sample *sample,
			 enum hot_grouping grouping)
{
	const struct span *task = spans_task_of(context->spans, sample->span);

	if (grouping == HOT_BY_SAMPLED)
		return sample->sampled;
	if (grouping == HOT_BY_SPAN)
		return sample->span;
	if (grouping == HOT_BY_TASK)
		return task ? groups_index_of(context->groups, task) : NO_ID;
	if (grouping == HOT_BY_COMMAND)
		return programs_at(context->tree, sample->thread, sample->time_ns).command;
	return sample->thread == NO_ID ? NO_ID
				       : tree_process_of(context->tree, sample->thread)->cgroup;
}

/* Returns how many it read. Their rows are fetched meanwhile, so that the cache misses overlap. */
static size_t read_ahead(const struct profile *profile, const struct sample_context *context,
			 struct sample_reader *reader, enum hot_grouping grouping,
			 const struct tally_row *cache, struct tally_row samples[READ_AHEAD])
{
	uint32_t main_sampled = profile_main_sampled(profile);
	size_t count = 0;

	for (struct sample sample; count < READ_AHEAD && sample_reader_next(reader, &sample);) {
		uint32_t group = group_of(context, &sample, grouping);

		if (group == NO_ID ||
		    (grouping != HOT_BY_SAMPLED && sample.sampled != main_sampled))
			continue;
		__builtin_prefetch(&cache[sample.stack]);
		samples[count++] = (struct tally_row){ group, sample.stack, 1, sample.period };
	}
	return count;
}

/*
 * Samples come in no order of stacks, and a large hash table is slow to visit at random. So each
 * stack has a cached row, which goes to the tally only when another group wants it. Those
 * left at the end are appended as they are, so a stack may have two rows in a group.
 */
static void tally_stacks(const struct profile *profile, const struct sample_context *context,
			 enum hot_grouping grouping, struct tally *stacks)
{
	AUTO_FREE struct tally_row *cache = xcalloc(profile->stacks.count, sizeof(*cache));
	AUTO(sample_reader_deinit) struct sample_reader reader;
	struct tally_row samples[READ_AHEAD];

	sample_reader_init(&reader, profile, context->tree, context->spans);
	for (size_t count;
	     (count = read_ahead(profile, context, &reader, grouping, cache, samples));) {
		for (const struct tally_row *sample = samples; count--; sample++) {
			struct tally_row *row = &cache[sample->item];

			if (row->count && row->group != sample->group)
				tally_add_row(stacks, *row);
			if (!row->count || row->group != sample->group)
				*row = (struct tally_row){ sample->group, sample->item };
			row->count++;
			row->sum = add_known(row->sum, sample->sum);
		}
	}
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (cache[i].count)
			vector_push(&stacks->rows, cache[i]);
}

static struct hot_table derive_table(const struct sample_context *context, struct call_tree *tree,
				     enum hot_grouping grouping, int64_t least_period)
{
	struct hot_table table = { 0 };
	AUTO_FREE size_t *row_of = xcalloc(tree->profile->functions.count, sizeof(*row_of));
	struct ranker ranker = { tree, &table, grouping == HOT_BY_SAMPLED, row_of };
	AUTO(tally_deinit) struct tally stacks = { 0 };

	tally_stacks(tree->profile, context, grouping, &stacks);
	map_deinit(&stacks.by_key);
	vector_sort(&stacks.rows, by_group_and_stack);
	for (size_t i = 0; i < stacks.rows.count;) {
		struct hot_group group = { stacks.rows.items[i].group, .first = table.rows.count };
		size_t first = i;
		int64_t period = 0;

		for (; i < stacks.rows.count && stacks.rows.items[i].group == group.id; i++)
			period = add_known(period, stacks.rows.items[i].sum);
		if (period < least_period)
			continue;
		for (size_t at = first; at < i; at++)
			add_stack(&ranker, &group, &stacks.rows.items[at]);
		add_totals(&ranker, &group);
		finish_group(&ranker, &group);
		vector_push(&table.groups, group);
	}
	vector_sort(&table.groups, by_falling_weight);
	return table;
}

static void count_missed_processes(struct hotspots *hotspots, const struct profile *profile,
				   const struct tree *tree)
{
	AUTO_FREE bool *was_sampled = xcalloc(tree->processes.count, sizeof(bool));

	spill_for_each(struct sample, sample, &profile->samples)
		if (sample->thread != NO_ID)
			was_sampled[tree->threads.items[sample->thread].process] = true;
	hotspots->missed_cpu_ns = hotspots->missed_count = 0;
	for (size_t i = 0; i < tree->processes.count; i++) {
		if (was_sampled[i])
			continue;
		hotspots->missed_count++;
		hotspots->missed_cpu_ns =
			add_known(hotspots->missed_cpu_ns, tree->processes.items[i].own.cpu_ns);
	}
}

static void derive_coverage(struct hotspots *hotspots, const struct profile *profile,
			    const struct tree *tree, int64_t cpu_ns)
{
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];

	hotspots->sampled_cpu_ns = sampled_cpu_ns(sampled);
	if (!is_known(hotspots->sampled_cpu_ns) || !is_known(cpu_ns))
		return;
	count_missed_processes(hotspots, profile, tree);
	/* When whole CPUs are sampled, the short processes that were hit stand for the others. */
	int64_t unseen_ns = sampled->is_by_cpu ? 0 : hotspots->missed_cpu_ns;

	/* Samples only estimate CPU time, and the accounts are exact. */
	hotspots->sampled_cpu_ns = clamp64(cpu_ns - unseen_ns, 0, hotspots->sampled_cpu_ns);
	hotspots->unsampled_cpu_ns = cpu_ns - hotspots->sampled_cpu_ns;
}

void hotspots_init(struct hotspots *hotspots, struct profile *profile,
		   struct sample_context context, int64_t cpu_ns)
{
	*hotspots = (struct hotspots){ .sampled_cpu_ns = UNKNOWN,
				       .unsampled_cpu_ns = UNKNOWN,
				       .missed_cpu_ns = UNKNOWN,
				       .missed_count = UNKNOWN };
	if (!profile->sampled.count)
		return;
	AUTO(call_tree_deinit) struct call_tree tree;

	call_tree_init(&tree, profile);
	hotspots->by[HOT_BY_SAMPLED] = derive_table(&context, &tree, HOT_BY_SAMPLED, 0);
	if (event_union_apply(profile, context.tree->strings)) {
		hotspots->by_event = hotspots->by[HOT_BY_SAMPLED];
		hotspots->by[HOT_BY_SAMPLED] = derive_table(&context, &tree, HOT_BY_SAMPLED, 0);
	}
	derive_coverage(hotspots, profile, context.tree, cpu_ns);
	hotspots->by[HOT_BY_COMMAND] = derive_table(&context, &tree, HOT_BY_COMMAND, 0);
	if (context.has_cgroups)
		hotspots->by[HOT_BY_CGROUP] = derive_table(&context, &tree, HOT_BY_CGROUP, 0);
	if (context.groups && context.groups->by[BY_TASK].count)
		hotspots->by[HOT_BY_TASK] = derive_table(&context, &tree, HOT_BY_TASK, 0);
}

struct hot_table hotspots_by_span(const struct profile *profile, struct sample_context context,
				  int64_t least_period)
{
	if (!profile->sampled.count || !context.spans || !context.spans->all.count)
		return (struct hot_table){ 0 };
	AUTO(call_tree_deinit) struct call_tree tree;

	call_tree_init(&tree, profile);
	return derive_table(&context, &tree, HOT_BY_SPAN, least_period);
}

void hot_table_deinit(struct hot_table *table)
{
	vector_deinit(&table->groups);
	vector_deinit(&table->rows);
}

void hotspots_deinit(struct hotspots *hotspots)
{
	for (int i = 0; i < HOT_GROUPING_COUNT; i++)
		hot_table_deinit(&hotspots->by[i]);
	hot_table_deinit(&hotspots->by_event);
}

const struct hot_table *hotspots_by_event(const struct hotspots *hotspots)
{
	return hotspots->by_event.groups.count ? &hotspots->by_event
					       : &hotspots->by[HOT_BY_SAMPLED];
}
