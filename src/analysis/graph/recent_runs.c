#include "analysis/graph/recent_runs.h"

#define MOST_UNDER_WAY 256
#define MOST_ENDED 32

void cpu_turns_init(struct cpu_turns *turns, const struct timeline *timeline)
{
	*turns = (struct cpu_turns){ spill_read(&timeline->closed) };
}

void cpu_turns_deinit(struct cpu_turns *turns)
{
	spill_reader_deinit(&turns->history);
	vector_deinit(&turns->near);
}

static bool is_near(const struct cpu_turn *turn, int64_t time_ns, size_t count)
{
	return turn->end_ns < time_ns || (turn->start_ns < time_ns && count < MOST_UNDER_WAY);
}

void cpu_turns_rewind(struct cpu_turns *turns, int64_t time_ns)
{
	size_t kept = 0, ended = 0;
	const struct activity *activity;

	vector_for_each(turn, &turns->near) {
		if (!is_near(turn, time_ns, kept))
			continue;
		ended += turn->end_ns < time_ns;
		turns->near.items[kept++] = *turn;
	}
	turns->near.count = kept;
	while (ended < MOST_ENDED && (activity = spill_reader_next(&turns->history))) {
		struct cpu_turn turn = { activity->start_ns, activity->end_ns, activity->thread };

		if (activity->state != STATE_RUNNING || !is_near(&turn, time_ns, turns->near.count))
			continue;
		ended += turn.end_ns < time_ns;
		vector_push(&turns->near, turn);
	}
}
