#include "analysis/diff/collector.h"

void clerk_deinit(struct clerk *clerk)
{
	map_deinit(&clerk->pids.latest);
	map_deinit(&clerk->slice_names);
	map_deinit(&clerk->example_counts);
	buffer_deinit(&clerk->steady);
	buffer_deinit(&clerk->label);
}

struct bytes clerk_text(const struct clerk *clerk, string_id id)
{
	return strings_get(&clerk->report->tree.strings, id);
}

string_id clerk_keep(struct clerk *clerk, struct bytes text)
{
	return text.size ? strings_intern(&clerk->ledger->strings, text) : NO_ID;
}

struct work_key work_key_for(enum book book, enum work_kind kind, string_id name)
{
	return (struct work_key){ book, kind, .name = name, .place = NO_ID, .step = NO_ID };
}

work_id ledger_work_for(struct ledger *ledger, struct work_key key, string_id family)
{
	work_id id = strings_intern(&ledger->keys, (struct bytes){ (char *)&key, sizeof(key) });

	if (id == ledger->works.count)
		vector_push(&ledger->works, (struct work){ key, family, NO_ID });
	return id;
}

void ledger_add(struct ledger *ledger, work_id id, const int64_t values[MEASURE_COUNT])
{
	struct work *work = &ledger->works.items[id];
	uint32_t run = (uint32_t)ledger->runs.count - 1;

	if (work->latest == NO_ID || ledger->readings.items[work->latest].run != run) {
		struct reading first = { run, work->latest, { [MEASURE_CPU] = UNKNOWN } };

		work->latest = (uint32_t)vector_push(&ledger->readings, first);
	}
	int64_t *sums = ledger->readings.items[work->latest].values;

	for (int i = 0; i < MEASURE_COUNT; i++)
		sums[i] = add_known(sums[i], values[i]);
}
