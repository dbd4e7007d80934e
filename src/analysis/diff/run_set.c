#include "analysis/diff/run_set.h"

void run_set_deinit(struct run_set *set)
{
	strings_deinit(&set->strings);
	strings_deinit(&set->keys);
	vector_deinit(&set->runs);
	vector_deinit(&set->entries);
	vector_deinit(&set->measurements);
	vector_deinit(&set->examples);
	gaps_deinit(&set->gaps);
	gaps_deinit(&set->repeated_gaps);
}

struct entry_key entry_key_for(enum breakdown breakdown, enum entry_kind kind, string_id name)
{
	return (struct entry_key){ breakdown, kind, .name = name, .qualifier = NO_ID,
				   .step = NO_ID };
}

entry_id run_set_entry_for(struct run_set *set, struct entry_key key, string_id family)
{
	entry_id id = strings_intern(&set->keys, (struct bytes){ (char *)&key, sizeof(key) });

	if (id == set->entries.count)
		vector_push(&set->entries, (struct entry){ key, family, NO_ID });
	return id;
}

void run_set_measure(struct run_set *set, entry_id id, const int64_t values[MEASURE_COUNT])
{
	struct entry *entry = &set->entries.items[id];
	uint32_t run = (uint32_t)set->runs.count - 1;

	if (entry->latest == NO_ID || set->measurements.items[entry->latest].run != run) {
		struct measurement first = { run, entry->latest, { [MEASURE_CPU] = UNKNOWN } };

		entry->latest = (uint32_t)vector_push(&set->measurements, first);
	}
	int64_t *sums = set->measurements.items[entry->latest].values;

	for (int i = 0; i < MEASURE_COUNT; i++)
		sums[i] = add_known(sums[i], values[i]);
}
