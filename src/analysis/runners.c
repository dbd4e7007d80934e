#include "analysis/runners.h"

#define MOST_UNDER_WAY 256
#define MOST_ENDED 32

void runners_init(struct runners *runners, const struct timeline *timeline)
{
	*runners = (struct runners){ spill_read(&timeline->closed) };
}

void runners_deinit(struct runners *runners)
{
	spill_reader_deinit(&runners->history);
	vector_deinit(&runners->near);
}

static bool is_near(const struct runner *runner, int64_t time_ns, size_t count)
{
	return runner->end_ns < time_ns || (runner->start_ns < time_ns && count < MOST_UNDER_WAY);
}

void runners_rewind(struct runners *runners, int64_t time_ns)
{
	size_t kept = 0, ended = 0;
	const struct slice *slice;

	vector_for_each(runner, &runners->near) {
		if (!is_near(runner, time_ns, kept))
			continue;
		ended += runner->end_ns < time_ns;
		runners->near.items[kept++] = *runner;
	}
	runners->near.count = kept;
	while (ended < MOST_ENDED && (slice = spill_reader_next(&runners->history))) {
		struct runner runner = { slice->start_ns, slice->end_ns, slice->thread };

		if (slice->state != STATE_RUNNING ||
		    !is_near(&runner, time_ns, runners->near.count))
			continue;
		ended += runner.end_ns < time_ns;
		vector_push(&runners->near, runner);
	}
}
