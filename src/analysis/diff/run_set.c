#include "analysis/diff/run_set.h"

void run_set_deinit(struct run_set *set)
{
	strings_deinit(&set->strings);
	strings_deinit(&set->keys);
	vector_for_each(run, &set->runs)
		vector_deinit(&run->steps.triggers);
	vector_deinit(&set->runs);
	vector_deinit(&set->entries);
	vector_deinit(&set->measurements);
	vector_deinit(&set->examples);
	map_deinit(&set->longest_labels);
	vector_deinit(&set->short_labels);
	known_tasks_deinit(&set->tasks);
	gaps_deinit(&set->gaps);
	gaps_deinit(&set->repeated_gaps);
}

struct entry_key entry_key_for(enum breakdown breakdown, enum entry_kind kind, string_id name)
{
	return (struct entry_key){ breakdown, kind, .name = name, .qualifier = NO_ID,
				   .activity = NO_ID };
}

void run_set_note_label(struct run_set *set, uint64_t identity, string_id label)
{
	string_id known = map_get(&set->longest_labels, identity);
	bool is_longer =
		strings_get(&set->strings, label).size > strings_get(&set->strings, known).size;

	if (is_longer)
		map_put(&set->longest_labels, identity, label);
	if (known != NO_ID && known != label)
		vector_push(&set->short_labels,
			    (struct short_label){ identity, is_longer ? known : label });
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

static void scale_known(int64_t *value, int64_t part, int64_t whole)
{
	if (is_known(*value))
		*value = scale64(*value, part, whole);
}

/* A counter that one side lacks is not compared; but a cgroup with no sample there used nothing. */
static void zero_unsampled_cgroups(struct run_set *set)
{
	string_id name = strings_find(&set->strings, bytes_of(SAMPLED_CPU));

	vector_for_each(entry, &set->entries) {
		if (entry->key.breakdown != BREAKDOWN_COUNTERS || entry->key.name != name)
			continue;
		for (uint32_t run = 0; run < set->runs.count; run++) {
			struct measurement none = { run,
						    entry->latest,
						    { [MEASURE_CPU] = UNKNOWN } };

			if (set->runs.items[run].observes[ENTRY_COMMAND])
				entry->latest = (uint32_t)vector_push(&set->measurements, none);
		}
	}
}

/* Down and not up, so that a few samples never pass for many when noise is judged. */
void run_set_normalise(struct run_set *set, enum total metric)
{
	int64_t shortest_ns = INT64_MAX;

	vector_for_each(run, &set->runs) {
		if (!(metric == TOTAL_WALL ? run->is_merged : run->is_window) ||
		    !run->totals[TOTAL_WALL])
			return;
		shortest_ns = min64(shortest_ns, run->totals[TOTAL_WALL]);
	}
	vector_for_each(measurement, &set->measurements) {
		int64_t wall_ns = set->runs.items[measurement->run].totals[TOTAL_WALL];
		int64_t *values = measurement->values;

		scale_known(&values[MEASURE_CPU], shortest_ns, wall_ns);
		scale_known(&values[MEASURE_EVENTS], shortest_ns, wall_ns);
		if (values[MEASURE_TIMES])
			values[MEASURE_TIMES] =
				scale64(values[MEASURE_TIMES], shortest_ns, wall_ns) ?: 1;
	}
	vector_for_each(run, &set->runs) {
		scale_known(&run->totals[TOTAL_CPU], shortest_ns, run->totals[TOTAL_WALL]);
		scale_known(&run->sample_ns, shortest_ns, run->totals[TOTAL_WALL]);
		run->totals[TOTAL_WALL] = shortest_ns;
	}
	zero_unsampled_cgroups(set);
	set->is_normalised = true;
}
