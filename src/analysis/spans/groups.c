#include "analysis/spans/groups.h"

#include "analysis/ansible/schedule.h"
#include "analysis/process/programs.h"
#include "analysis/spans/labels.h"
#include "base/text.h"

static const struct {
	enum span_kind kind;
	enum span_text name;
} groupings[GROUPING_COUNT] = {
	[BY_TASK] = { SPAN_TASK, TEXT_NAME }, [BY_ROLE] = { SPAN_ROLE, TEXT_NAME },
	[BY_HOST] = { SPAN_TASK, TEXT_HOST }, [BY_MODULE] = { SPAN_TASK, TEXT_MODULE },
	[BY_NAME] = { SPAN_USER, TEXT_NAME },
};

static uint64_t key_of(const struct spans *spans, const struct span *span, enum grouping grouping)
{
	const struct span *parent = spans_at(spans, span->parent);
	uint64_t key = span->texts[groupings[grouping].name];

	if (grouping == BY_TASK)
		return schedule_task_key(span);
	if (grouping == BY_NAME)
		key |= (uint64_t)(parent ? parent->texts[TEXT_NAME] : NO_ID) << 32;
	return key;
}

static void add_span(struct group *group, const struct span *span, const struct tree *tree)
{
	struct bytes status = strings_get(tree->strings, span->texts[TEXT_STATUS]);

	group->count++;
	group->failed_count += text_is_one_of(status, "failed unreachable");
	group->total_ns = add_known(group->total_ns, span_length_ns(span));
	group->wall_ns += max64(span->end_ns - max64(span->start_ns, group->covered_until_ns), 0);
	group->covered_until_ns = max64(group->covered_until_ns, span->end_ns);
	load_add(&group->load, &span->load);
}

static int by_start(const void *left, const void *right)
{
	const struct span *const *a = left, *const *b = right;

	return compare64((*a)->start_ns, (*b)->start_ns) ?: compare64(*a - *b, 0);
}

static void gather(group_list *groups, const struct spans *spans,
		   const struct span **in_start_order, const struct tree *tree,
		   enum grouping grouping)
{
	AUTO(map_deinit) struct map by_key = { 0 };

	for (size_t i = 0; i < spans->all.count; i++) {
		const struct span *span = in_start_order[i];
		span_id id = (span_id)(span - spans->all.items);
		string_id name = span->texts[groupings[grouping].name];
		uint64_t key = key_of(spans, span, grouping);

		if ((spans_is_task(spans, span) ? SPAN_TASK : span->kind) !=
		    groupings[grouping].kind)
			continue;
		if (map_get(&by_key, key) == NO_ID)
			map_put(&by_key, key,
				(uint32_t)vector_push(groups, (struct group){ name, name, id, key,
									      .load = LOAD_NONE }));
		struct group *group = &groups->items[map_get(&by_key, key)];

		add_span(group, span, tree);
		/* A name that differs between hosts must not pass for that of all. */
		if (group->name != name)
			group->label = group->name = span->texts[TEXT_TEMPLATE];
		if (grouping == BY_HOST && span->skipped_wait_ns)
			group->load.host_wait_ns =
				add_known(group->load.host_wait_ns, span->skipped_wait_ns);
	}
}

static int by_falling_total(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->first, b->first);
}

static int by_falling_cpu(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return compare64(b->load.cpu_ns, a->load.cpu_ns) ?: by_falling_total(left, right);
}

/* A task's worker is a fork, but it counts, since the run that it is of lies outside. */
static void sum_task_commands(struct groups *groups, const struct spans *spans,
			      const struct tree *tree)
{
	programs_for_each(id, tree) {
		struct program program = programs_get(tree, id);
		const struct span *task =
			spans_task_of(spans, tree->processes.items[program.process].span);

		if (task)
			tally_add_row(&groups->task_commands,
				      (struct tally_row){
					      groups_index_of(groups, task), program.command,
					      !program.is_copy || program.process == task->worker,
					      program.cpu_ns });
	}
	tally_sort(&groups->task_commands);
}

void groups_init(struct groups *groups, const struct spans *spans, const struct tree *tree)
{
	AUTO_FREE const struct span **order = xcalloc(spans->all.count, sizeof(struct span *));

	*groups = (struct groups){ 0 };
	for (span_id id = 0; id < spans->all.count; id++)
		order[id] = spans_at(spans, id);
	qsort(order, spans->all.count, sizeof(struct span *), by_start);
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		gather(&groups->by[grouping], spans, order, tree, grouping);
		vector_sort(&groups->by[grouping],
			    grouping == BY_TASK ? by_falling_cpu : by_falling_total);
	}
	for (uint32_t i = 0; i < groups->by[BY_TASK].count; i++) {
		struct group *task = &groups->by[BY_TASK].items[i];

		task->label =
			label_with_place(tree->strings, task->name, spans_at(spans, task->first));
		map_put(&groups->task_by_key, task->key, i);
	}
	sum_task_commands(groups, spans, tree);
}

void groups_deinit(struct groups *groups)
{
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
		vector_deinit(&groups->by[grouping]);
	map_deinit(&groups->task_by_key);
	tally_deinit(&groups->task_commands);
}

uint32_t groups_index_of(const struct groups *groups, const struct span *task)
{
	return map_get(&groups->task_by_key, schedule_task_key(task));
}
