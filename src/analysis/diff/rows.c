#include "analysis/diff/rows.h"

#include <math.h>

#include "base/bytes.h"

/* Of thousands of functions, or of comparisons, too many would pass two. */
#define STANDARD_ERRORS 3

static struct spread spread_over(const struct run_set *set, const int64_t *values, enum side side)
{
	AUTO_FREE int64_t *known = xcalloc(set->runs.count, sizeof(*known));
	size_t count = 0;

	for (size_t run = 0; run < set->runs.count; run++)
		if (set->runs.items[run].side == side && is_known(values[run]))
			known[count++] = values[run];
	if (count < 2)
		return (struct spread){ count ? known[0] : UNKNOWN, UNKNOWN, UNKNOWN };
	qsort(known, count, sizeof(*known), compare64_at);
	int64_t below = known[(count - 1) / 2], above = known[count / 2];

	return (struct spread){ below + (above - below) / 2, known[count / 10],
				known[count - 1 - count / 10] };
}

/*
 * The narrower spread is the yardstick unless the two overlap: otherwise one very slow new run
 * would excuse a change that made every new run slower than every old one.
 */
static bool is_within_spread(const struct spread *before, const struct spread *after)
{
	int64_t size = llabs(after->median - before->median);

	if (!is_known(before->low) || !is_known(after->low))
		return size <= max64(spread_width(before), spread_width(after));
	return (before->low <= after->high && after->low <= before->high) ||
	       size <= min64(spread_width(before), spread_width(after));
}

struct change change_between(const struct run_set *set, const int64_t *values)
{
	struct change change = { { spread_over(set, values, SIDE_OLD),
				   spread_over(set, values, SIDE_NEW) } };

	change.is_noise = change_size(&change) &&
			  is_within_spread(&change.sides[SIDE_OLD], &change.sides[SIDE_NEW]);
	return change;
}

bool change_is_chance(const struct change *change, double variance)
{
	return change_size(change) &&
	       fabs((double)change_size(change)) <= STANDARD_ERRORS * sqrt(variance);
}

/* A count of n samples has the variance n, and the mean of k such counts has n / k. */
void change_allow_for_sampling(struct change *change, const struct run_set *set)
{
	double sample_ns[SIDE_COUNT] = { 0 }, runs[SIDE_COUNT] = { 0 }, variance = 0;

	vector_for_each(run, &set->runs) {
		sample_ns[run->side] += (double)run->sample_ns;
		runs[run->side]++;
	}
	for (enum side side = 0; side < SIDE_COUNT; side++)
		variance += (double)change->sides[side].median * sample_ns[side] /
			    (runs[side] * runs[side]);
	change->has_too_few_samples = change_is_chance(change, variance);
	change->is_noise |= change->has_too_few_samples;
}

/* The measure of it that is CPU time. */
static enum measure cpu_measure_of(const struct run_set *set, const struct entry_key *key)
{
	bool is_counted = key->kind == ENTRY_COUNTER &&
			  text_equals(strings_get(&set->strings, key->name), SAMPLED_CPU);

	return is_counted ? MEASURE_EVENTS : MEASURE_CPU;
}

/* Whether a run has this measure for any entry of this kind. */
static bool can_measure(const struct run *run, enum entry_kind kind, enum measure measure)
{
	if (kind == ENTRY_COUNTER)
		return measure == MEASURE_EVENTS || measure == MEASURE_TIMES;
	if (!run->observes[kind])
		return false;
	if (kind == ENTRY_FUNCTION)
		return measure == MEASURE_CPU ? run->has_timed_samples : measure >= MEASURE_TIMES;
	if (run->is_merged && measure == MEASURE_WALL)
		return false;
	if (measure == MEASURE_CPU)
		return is_known(run->totals[TOTAL_CPU]);
	if (measure == MEASURE_PROCESSES)
		return is_known(run->totals[TOTAL_PROCESSES]);
	if (measure == MEASURE_PATH || measure == MEASURE_UNQUEUED)
		return run->knows_path;
	return measure <= MEASURE_TIMES;
}

static struct change measure_change(const struct run_set *set, const entry_id *members,
				    size_t count, enum measure measure)
{
	enum entry_kind kind = set->entries.items[members[0]].key.kind;
	AUTO_FREE int64_t *sums = xcalloc(set->runs.count, sizeof(*sums));
	AUTO_FREE bool *is_present = xcalloc(set->runs.count, sizeof(*is_present));

	for (size_t i = 0; i < count; i++) {
		for (uint32_t at = set->entries.items[members[i]].latest; at != NO_ID;) {
			const struct measurement *measurement = &set->measurements.items[at];
			int64_t so_far =
				is_present[measurement->run] ? sums[measurement->run] : UNKNOWN;

			sums[measurement->run] = add_known(so_far, measurement->values[measure]);
			is_present[measurement->run] = true;
			at = measurement->earlier;
		}
	}
	for (size_t i = 0; i < set->runs.count; i++) {
		const struct run *run = &set->runs.items[i];

		if (!can_measure(run, kind, measure) || !(is_present[i] || run->observes[kind]))
			sums[i] = UNKNOWN;
	}
	return change_between(set, sums);
}

static bool is_absent(const struct diff_row *row, enum side side)
{
	const struct spread *times = &row->changes[MEASURE_TIMES].sides[side];

	/* A process that passed through an activity is not counted there, but its time is. */
	return !times->median && times->high <= 0 &&
	       row->changes[MEASURE_WALL].sides[side].median <= 0;
}

struct diff_row row_for(const struct run_set *set, const entry_id *members, size_t count)
{
	struct diff_row row = { set->entries.items[members[0]], (int64_t)count, .cause = NO_ID };
	const struct spread *times = row.changes[MEASURE_TIMES].sides;

	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		row.changes[measure] = measure_change(set, members, count, measure);
	change_allow_for_sampling(&row.changes[cpu_measure_of(set, &row.entry.key)], set);
	if (count > 1) {
		row.entry.key.name = row.entry.family;
		row.entry.key.qualifier = NO_ID;
	}
	if (is_absent(&row, SIDE_OLD) && times[SIDE_NEW].median > 0)
		row.presence = PRESENCE_ADDED;
	else if (is_absent(&row, SIDE_NEW) && times[SIDE_OLD].median > 0)
		row.presence = PRESENCE_REMOVED;
	return row;
}

bool row_is_comparable(const struct diff_row *row)
{
	return change_is_known(&row->changes[MEASURE_TIMES]);
}
