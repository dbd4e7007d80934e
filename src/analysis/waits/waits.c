#include "analysis/waits/waits.h"

#include "analysis/process/programs.h"
#include "base/containers/tally.h"

void waits_init(struct waits *waits)
{
	*waits = (struct waits){ 0 };
	spill_init(&waits->followed, sizeof(struct call_record));
}

void waits_deinit(struct waits *waits)
{
	vector_deinit(&waits->groups);
	wait_stacks_deinit(&waits->stacks);
	spill_deinit(&waits->followed);
}

stack_id waits_stack_of(const struct waits *waits, const struct call_record *record)
{
	return wait_stacks_find(&waits->stacks, record->thread, record->start_ns, record->end_ns);
}

struct grouping_state {
	const struct tree *tree;
	const struct objects *objects;
	struct strings keys;
	struct tally stack_times; /* by group and stack */
};

static struct wait_group *group_of(struct waits *waits, struct grouping_state *state,
				   const struct segment *segment)
{
	const struct object *object = objects_get(state->objects, segment->object);
	string_id label = programs_at(state->tree, segment->thread, segment->start_ns).label;
	uint32_t key[] = { label,
			   segment->reason,
			   segment->peer,
			   segment->call,
			   segment->has_timed_out,
			   object->kind,
			   object->name,
			   segment_is_remote(state->tree, segment) };

	/* These go by one name. */
	if (segment->reason == WAIT_PIPE_WRITE || segment->reason == WAIT_SPAWN)
		key[1] = segment->reason == WAIT_SPAWN ? WAIT_CHILD : WAIT_PIPE_READ;
	uint32_t index = strings_intern(&state->keys, (struct bytes){ (char *)key, sizeof(key) });

	if (index == waits->groups.count)
		vector_push(&waits->groups,
			    (struct wait_group){ label, segment->reason, segment->call,
						 segment->has_timed_out, segment->object,
						 segment->peer, .stack = NO_ID });
	return &waits->groups.items[index];
}

static void add_wait(struct wait_group *group, process_id process, const struct segment *segment)
{
	int64_t length_ns = segment->end_ns - segment->start_ns;
	int64_t each_ns = length_ns / max64(segment->call_count, 1);

	group->count += segment->call == CALL_UNKNOWN ? 1 : segment->call_count;
	group->total_ns += length_ns;
	if (each_ns > group->longest_ns || group->total_ns == length_ns) {
		group->longest_ns = each_ns;
		group->process = process;
		group->is_inferred = segment->is_inferred;
	}
}

static int by_falling_total(const void *left, const void *right)
{
	const struct wait_group *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->label, b->label);
}

/* A stack also stands for the group's waits that had none, since the last that did. */
static void add_stack(struct waits *waits, struct grouping_state *state, struct wait_group *group,
		      const struct segment *segment)
{
	stack_id stack = wait_stacks_find(&waits->stacks, segment->thread, segment->start_ns,
					  segment->end_ns);

	if (stack == NO_ID)
		return;
	tally_add(&state->stack_times, (uint32_t)(group - waits->groups.items), stack,
		  group->total_ns - group->stacked_ns);
	group->stacked_ns = group->total_ns;
}

static void group_waits(struct waits *waits, struct grouping_state *state, const struct spill *path)
{
	struct wait_group *group = NULL;
	thread_id waiter = NO_ID;

	spill_for_each(struct segment, segment, path) {
		if (segment->state == STATE_BLOCKED) {
			group = group_of(waits, state, segment);
			waiter = segment->thread;
			add_wait(group, state->tree->threads.items[waiter].process, segment);
		} else if (segment->thread != waiter) {
			group = NULL;
		}
		/* Where a wait's end is an estimate, its stack may fall in the work after it. */
		if (group)
			add_stack(waits, state, group, segment);
	}
}

static void choose_stacks(struct waits *waits, struct tally *stack_times)
{
	tally_sort(stack_times);
	vector_for_each(row, &stack_times->rows)
		if (waits->groups.items[row->group].stack == NO_ID)
			waits->groups.items[row->group].stack = row->item;
}

void waits_finish(struct waits *waits, const struct tree *tree, const struct objects *objects,
		  const struct spill *path)
{
	struct grouping_state state = { tree, objects };

	wait_stacks_finish(&waits->stacks);
	group_waits(waits, &state, path);
	choose_stacks(waits, &state.stack_times);
	tally_deinit(&state.stack_times);
	strings_deinit(&state.keys);
	/* Its call was counted under a later program of the same process. */
	vector_for_each(group, &waits->groups)
		group->count = max64(group->count, 1);
	vector_sort(&waits->groups, by_falling_total);
}
