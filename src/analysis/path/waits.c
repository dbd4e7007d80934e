#include "analysis/path/waits.h"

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
}

void waits_deinit(struct waits *waits)
{
	vector_deinit(&waits->groups);
	spill_deinit(&waits->stacks);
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

static struct wait_group *group_of(struct waits *waits, const struct tree *tree,
				   struct strings *keys, const struct segment *segment)
{
	string_id label = programs_at(tree, segment->thread, segment->start_ns).label;
	uint32_t key[] = { label, segment->reason, segment->peer };

	/* These go by one name. */
	if (segment->reason == WAIT_PIPE_WRITE || segment->reason == WAIT_SPAWN)
		key[1] = segment->reason == WAIT_SPAWN ? WAIT_CHILD : WAIT_PIPE_READ;
	uint32_t index = strings_intern(keys, (struct bytes){ (char *)key, sizeof(key) });

	if (index == waits->groups.count)
		vector_push(&waits->groups, (struct wait_group){ label, segment->reason,
								 segment->peer, .stack = NO_ID });
	return &waits->groups.items[index];
}

static void add_wait(struct wait_group *group, process_id process, int64_t length_ns,
		     stack_id stack)
{
	group->count++;
	group->total_ns += length_ns;
	if (length_ns > group->longest_ns) {
		group->longest_ns = length_ns;
		group->process = process;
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

static void group_waits(struct waits *waits, const struct tree *tree, const struct spill *path,
			const struct spill *reversed_stacks)
{
	AUTO(spill_reader_deinit) struct spill_reader stacks = spill_read(reversed_stacks);
	AUTO(strings_deinit) struct strings keys = { 0 };
	const struct wait_stack *next = spill_reader_next(&stacks);

	spill_for_each(struct segment, segment, path) {
		stack_id stack = NO_ID;

		for (; next && next->time_ns < segment->end_ns; next = spill_reader_next(&stacks))
			if (next->thread == segment->thread)
				stack = next->stack;
		if (segment->state == STATE_BLOCKED)
			add_wait(group_of(waits, tree, &keys, segment),
				 tree->threads.items[segment->thread].process,
				 segment->end_ns - segment->start_ns, stack);
	}
}

void waits_finish(struct waits *waits, const struct tree *tree, const struct spill *path)
{
	AUTO(spill_deinit) struct spill stacks;

	spill_init(&stacks, sizeof(struct wait_stack));
	spill_for_each(struct wait_stack, stack, &waits->stacks)
		spill_push(&stacks, stack);
	group_waits(waits, tree, path, &stacks);
	vector_sort(&waits->groups, by_falling_total);
}
