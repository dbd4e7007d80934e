#include "analysis/graph/recent_runs.h"

#define MOST_UNDER_WAY 256
#define MOST_ENDED 32

void recent_runs_init(struct recent_runs *runs, const struct timeline *timeline)
{
	*runs = (struct recent_runs){ spill_read(&timeline->closed) };
}

void recent_runs_deinit(struct recent_runs *runs)
{
	spill_reader_deinit(&runs->history);
	vector_deinit(&runs->near);
}

static bool is_near(const struct cpu_run *run, int64_t time_ns, size_t count)
{
	return run->end_ns < time_ns || (run->start_ns < time_ns && count < MOST_UNDER_WAY);
}

void recent_runs_rewind(struct recent_runs *runs, int64_t time_ns)
{
	size_t kept = 0, ended = 0;
	const struct activity *activity;

	vector_for_each(run, &runs->near) {
		if (!is_near(run, time_ns, kept))
			continue;
		ended += run->end_ns < time_ns;
		runs->near.items[kept++] = *run;
	}
	runs->near.count = kept;
	while (ended < MOST_ENDED && (activity = spill_reader_next(&runs->history))) {
		struct cpu_run run = { activity->start_ns, activity->end_ns, activity->thread };

		if (activity->state != STATE_RUNNING || !is_near(&run, time_ns, runs->near.count))
			continue;
		ended += run.end_ns < time_ns;
		vector_push(&runs->near, run);
	}
}
