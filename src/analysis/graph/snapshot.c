#include "analysis/graph/snapshot.h"

void snapshot_init(struct snapshot *snapshot, const struct timeline *timeline, int64_t time_ns)
{
	size_t count = timeline->lanes.count;

	*snapshot = (struct snapshot){
		.tree = timeline->tree,
		.history = spill_read(&timeline->closed),
		.activities = xcalloc(count, sizeof(*snapshot->activities)),
		.next_reap = xcalloc(count, sizeof(*snapshot->next_reap)),
		.asked_at_ns = xcalloc(count, sizeof(*snapshot->asked_at_ns)),
	};
	for (size_t i = 0; i < count; i++) {
		snapshot->activities[i] = timeline->lanes.items[i].open;
		snapshot->next_reap[i] = NO_ID;
	}
	snapshot->next_older = spill_reader_next(&snapshot->history);
	crowds_init(&snapshot->crowds, timeline);
	snapshot_rewind(snapshot, time_ns);
}

void snapshot_deinit(struct snapshot *snapshot)
{
	spill_reader_deinit(&snapshot->history);
	free(snapshot->activities);
	free(snapshot->next_reap);
	free(snapshot->asked_at_ns);
	crowds_deinit(&snapshot->crowds);
}

void snapshot_rewind(struct snapshot *snapshot, int64_t time_ns)
{
	snapshot->time_ns = time_ns;
	while (snapshot->next_older && snapshot->next_older->end_ns >= time_ns) {
		snapshot->activities[snapshot->next_older->thread] = *snapshot->next_older;
		snapshot->next_older = spill_reader_next(&snapshot->history);
	}
}
