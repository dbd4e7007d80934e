#include "analysis/graph/thread_lanes.h"

#include "analysis/process/programs.h"

#define THREADS_OF(pointer) CONTAINER_OF(pointer, struct thread_lanes, lanes)

static struct lifetime life_of(const struct lanes *lanes, lane_id lane)
{
	const struct thread *thread = &THREADS_OF(lanes)->tree->threads.items[lane];

	return (struct lifetime){ thread->start_ns, thread->end_ns };
}

static struct activity activity_at(struct lanes *lanes, lane_id lane, int64_t time_ns)
{
	struct thread_lanes *threads = THREADS_OF(lanes);
	struct lane *by_thread = threads->timeline->lanes.items;

	while (threads->next_older && threads->next_older->end_ns >= time_ns) {
		by_thread[threads->next_older->thread].current = *threads->next_older;
		threads->next_older = spill_reader_next(&threads->history);
	}
	return by_thread[lane].current;
}

static bool are_one(const struct lanes *lanes, lane_id a, lane_id b)
{
	const struct thread *threads = THREADS_OF(lanes)->tree->threads.items;

	return threads[a].process == threads[b].process;
}

static bool attribute(struct lanes *lanes, lane_id lane, struct segment *segment)
{
	struct thread_lanes *threads = THREADS_OF(lanes);

	segment->thread = lane;
	segment->span = NO_ID;
	if (lane == NO_ID)
		return true;
	process_id process = threads->tree->threads.items[lane].process;
	struct membership membership = spans_membership_at(
		threads->spans, threads->tree, threads->memberships, process, segment->end_ns - 1);
	int64_t exec_ns = programs_exec_before(threads->tree, process, segment->end_ns);

	segment->span = membership.span;
	segment->start_ns = max64(segment->start_ns, max64(membership.from_ns, exec_ns));
	return segment->start_ns > exec_ns;
}

void thread_lanes_init(struct thread_lanes *threads, struct timeline *timeline,
		       const struct spans *spans, int64_t wall_ns)
{
	const struct tree *tree = timeline->tree;

	*threads = (struct thread_lanes){
		.lanes = { LANES_OF_THREADS, tree->threads.count, wall_ns, life_of, activity_at,
			   are_one, attribute },
		.tree = tree,
		.spans = spans,
		.timeline = timeline,
		.history = spill_read(&timeline->closed),
		.memberships = spans_start_cursors(tree),
	};
	threads->next_older = spill_reader_next(&threads->history);
	thread_groups_init(&threads->groups, timeline);
}

void thread_lanes_deinit(struct thread_lanes *threads)
{
	spill_reader_deinit(&threads->history);
	free(threads->memberships);
	thread_groups_deinit(&threads->groups);
}
