/* Schedules the nodes of a job again, on shared cores and within its runners' slots. */
#pragma once

#include "analysis/replay/scenario.h"

/* What is assumed of all that a recording does not show. */
enum outlook {
	OUTLOOK_LIKELY,
	OUTLOOK_HOPEFUL,
	OUTLOOK_CAUTIOUS,
	OUTLOOK_COUNT
};

/* The wall time. The graph must have a last node. */
int64_t replay_run(const struct replay_graph *graph, const struct scenario *scenario,
		   enum outlook outlook);

/* Whether the replay of the unchanged job is close enough to the recording to predict anything. */
bool replay_is_usable(const struct replay_graph *graph);
/* The likely wall time, corrected by the error of that replay; or UNKNOWN if it is not usable. */
int64_t replay_predict(const struct replay_graph *graph, const struct scenario *scenario);
/* What that is less than the recorded one, which may be 0; or UNKNOWN. */
int64_t replay_saving_ns(const struct replay_graph *graph, const struct scenario *scenario);

/* How far the replay of the unchanged job is from the recording, as a share of that. */
static inline double replay_error(const struct replay_graph *graph)
{
	return ratio(llabs(graph->replayed_ns - graph->recorded_ns), graph->recorded_ns);
}
