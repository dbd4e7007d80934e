#include "analysis/diff/normalise.h"

#include "analysis/diff/collector.h"

static void scale_known(int64_t *value, int64_t part, int64_t whole)
{
	if (is_known(*value))
		*value = scale64(*value, part, whole);
}

/* A counter that one side lacks is not compared; but a cgroup with no sample there used nothing. */
static void enter_unsampled_cgroups(struct ledger *ledger)
{
	string_id name = strings_find(&ledger->strings, bytes_of(SAMPLED_CPU));

	vector_for_each(work, &ledger->works) {
		if (work->key.book != BOOK_COUNTERS || work->key.name != name)
			continue;
		for (uint32_t run = 0; run < ledger->runs.count; run++) {
			struct reading none = { run, work->latest, { [MEASURE_CPU] = UNKNOWN } };

			if (ledger->runs.items[run].sees[WORK_COMMAND])
				work->latest = (uint32_t)vector_push(&ledger->readings, none);
		}
	}
}

/* Down and not up, so that a few samples never pass for many when noise is judged. */
void ledger_level(struct ledger *ledger, enum total metric)
{
	int64_t shortest_ns = INT64_MAX;

	vector_for_each(run, &ledger->runs) {
		if (!(metric == TOTAL_WALL ? run->is_merged : run->is_window) ||
		    !run->totals[TOTAL_WALL])
			return;
		shortest_ns = min64(shortest_ns, run->totals[TOTAL_WALL]);
	}
	vector_for_each(reading, &ledger->readings) {
		int64_t wall_ns = ledger->runs.items[reading->run].totals[TOTAL_WALL];
		int64_t *values = reading->values;

		scale_known(&values[MEASURE_CPU], shortest_ns, wall_ns);
		scale_known(&values[MEASURE_EVENTS], shortest_ns, wall_ns);
		if (values[MEASURE_TIMES])
			values[MEASURE_TIMES] =
				scale64(values[MEASURE_TIMES], shortest_ns, wall_ns) ?: 1;
	}
	vector_for_each(run, &ledger->runs) {
		scale_known(&run->totals[TOTAL_CPU], shortest_ns, run->totals[TOTAL_WALL]);
		scale_known(&run->sample_ns, shortest_ns, run->totals[TOTAL_WALL]);
		run->totals[TOTAL_WALL] = shortest_ns;
	}
	enter_unsampled_cgroups(ledger);
	ledger->is_levelled = true;
}
