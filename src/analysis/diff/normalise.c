/* Makes runs that cover different lengths of time comparable. */
#include "analysis/diff/run_set.h"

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
