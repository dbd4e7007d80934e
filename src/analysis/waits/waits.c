#include "analysis/waits/waits.h"

#include "analysis/process/programs.h"

struct wait_stack {
	int64_t time_ns; /* some time into the wait */
	thread_id thread;
	stack_id stack;
};

void waits_init(struct waits *waits)
{
	*waits = (struct waits){ 0 };
	spill_init(&waits->stacks, sizeof(struct wait_stack));
	spill_init(&waits->followed, sizeof(struct call_record));
}

void waits_deinit(struct waits *waits)
{
	vector_deinit(&waits->groups);
	spill_deinit(&waits->stacks);
	spill_deinit(&waits->followed);
}

void waits_add_stack(struct waits *waits, const struct profile *profile, const struct event *event,
		     thread_id thread)
{
	struct wait_stack taken = { event->time - known_or(event->sample.age_ns, 0), thread,
				    id_map_find(&profile->stack_numbers, event->sample.stack) };

	if (thread == NO_ID || taken.stack == NO_ID)
		return;
	const struct function *innermost = profile_function_at(profile, taken.stack);

	/* Where perf has been detached, no address is in any known mapping. */
	if (innermost->kind != FRAME_NATIVE || innermost->module != NO_ID)
		spill_push(&waits->stacks, &taken);
}

struct grouping_state {
	const struct tree *tree;
	const struct objects *objects;
	struct strings keys;
};

static struct wait_group *group_of(struct waits *waits, struct grouping_state *state,
				   const struct segment *segment)
{
	const struct object *object = objects_get(state->objects, segment->object);
	string_id label = programs_at(state->tree, segment->thread, segment->start_ns).label;
	uint32_t key[] = { label,	  segment->reason,	  segment->peer,
			   segment->call, segment->has_timed_out, object->kind,
			   object->name };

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

static void add_wait(struct wait_group *group, process_id process, const struct segment *segment,
		     stack_id stack)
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
	if (stack != NO_ID && length_ns > group->stack_wait_ns) {
		group->stack_wait_ns = length_ns;
		group->stack = stack;
	}
}

static int by_falling_total(const void *left, const void *right)
{
	const struct wait_group *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->label, b->label);
}

static void group_waits(struct waits *waits, struct grouping_state *state, const struct spill *path,
			const struct spill *reversed_stacks)
{
	AUTO(spill_reader_deinit) struct spill_reader stacks = spill_read(reversed_stacks);
	const struct wait_stack *next = spill_reader_next(&stacks);

	spill_for_each(struct segment, segment, path) {
		stack_id stack = NO_ID;

		for (; next && next->time_ns < segment->end_ns; next = spill_reader_next(&stacks))
			if (next->thread == segment->thread)
				stack = next->stack;
		if (segment->state == STATE_BLOCKED)
			add_wait(group_of(waits, state, segment),
				 state->tree->threads.items[segment->thread].process, segment,
				 stack);
	}
}

void waits_finish(struct waits *waits, const struct tree *tree, const struct objects *objects,
		  const struct spill *path)
{
	struct grouping_state state = { tree, objects };
	AUTO(spill_deinit) struct spill stacks;

	spill_init(&stacks, sizeof(struct wait_stack));
	spill_for_each(struct wait_stack, stack, &waits->stacks)
		spill_push(&stacks, stack);
	group_waits(waits, &state, path, &stacks);
	strings_deinit(&state.keys);
	/* Its call was counted under a later program of the same process. */
	vector_for_each(group, &waits->groups)
		group->count = max64(group->count, 1);
	vector_sort(&waits->groups, by_falling_total);
}
