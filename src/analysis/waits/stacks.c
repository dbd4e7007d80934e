#include "analysis/waits/stacks.h"

#include "base/containers/sorted.h"

struct wait_stack {
	int64_t time_ns; /* some time into the wait */
	thread_id thread;
	stack_id stack;
};

void wait_stacks_deinit(struct wait_stacks *stacks)
{
	vector_deinit(&stacks->all);
}

void wait_stacks_add(struct wait_stacks *stacks, const struct profile *profile,
		     const struct event *event, thread_id thread)
{
	struct wait_stack taken = { event->time - known_or(event->sample.age_ns, 0), thread,
				    id_map_find(&profile->stack_numbers, event->sample.stack) };

	if (thread == NO_ID || taken.stack == NO_ID)
		return;
	const struct function *innermost = profile_function_at(profile, taken.stack);

	/* Where perf has been detached, no address is in any known mapping. */
	if (innermost->kind != FRAME_NATIVE || innermost->module != NO_ID)
		vector_push(&stacks->all, taken);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct wait_stack *a = left, *b = right;

	return compare64(a->thread, b->thread) ?: compare64(a->time_ns, b->time_ns);
}

void wait_stacks_finish(struct wait_stacks *stacks)
{
	vector_sort(&stacks->all, by_thread_and_time);
}

stack_id wait_stacks_find(const struct wait_stacks *stacks, thread_id thread, int64_t start_ns,
			  int64_t end_ns)
{
	const struct wait_stack *all = stacks->all.items, key = { end_ns, thread };
	size_t count = sorted_lower_bound(&stacks->all, &key, by_thread_and_time);

	return count && all[count - 1].thread == thread && all[count - 1].time_ns >= start_ns
		       ? all[count - 1].stack
		       : NO_ID;
}
