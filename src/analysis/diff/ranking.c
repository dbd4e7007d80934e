#include "analysis/diff/ranking.h"

#include <math.h>

/* To stand out, a member needs this many times the mean change of the others. */
#define STANDING_OUT 3
#define SLIGHT_FOR_TEST (50 * MILLISECOND)

/* An entry, with a key that sorts each group together. */
struct member {
	uint64_t group;
	entry_id entry;
};

typedef VECTOR(struct member) member_list;
typedef VECTOR(entry_id) entry_list;

static int64_t change_in(const struct diff_row *row, enum measure measure)
{
	return change_beyond_noise(&row->changes[measure]);
}

/*
 * Wall time alone would blame whatever waits for the cause, and the path alone would blame work
 * that merely took another's place on it. So a delay counts as far as both agree.
 */
static int64_t delay_by(const struct diff_row *row, enum measure on_path)
{
	int64_t wall_ns = change_in(row, MEASURE_WALL);

	return clamp64(change_in(row, on_path), min64(wall_ns, 0), max64(wall_ns, 0));
}

/* A wait for a core is the doing of what has the core: other work, or another job. */
static int64_t effect_on(const struct diff_row *row, enum total metric)
{
	int64_t delay_ns = delay_by(row, MEASURE_UNQUEUED);
	int64_t cpu_ns = change_in(row, MEASURE_CPU);

	if (metric != TOTAL_WALL)
		return metric == TOTAL_CPU ? cpu_ns : change_in(row, MEASURE_PROCESSES);
	/* A span with no process in it, as in a trace, has only its length to go by. */
	if (row->entry.key.kind == ENTRY_SPAN && !change_is_known(&row->changes[MEASURE_CPU]))
		return change_in(row, MEASURE_WALL);
	return llabs(delay_ns) >= llabs(cpu_ns) ? delay_ns : cpu_ns;
}

/* A count of n samples has a standard error of the root of n. */
static bool is_sampling_noise(const struct diff_row *row, enum measure measure)
{
	double variance = 0;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		int64_t value = row->changes[measure].sides[side].median;

		variance += (double)value *
			    ratio(value, row->changes[MEASURE_TIMES].sides[side].median);
	}
	return change_is_chance(&row->changes[measure], variance);
}

static int by_falling_effect(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	return compare64(llabs(b->effect), llabs(a->effect))
		       ?: compare64(llabs(change_in(b, MEASURE_WALL)), llabs(change_in(a, MEASURE_WALL)))
		       ?: compare64(a->entry.latest, b->entry.latest);
}

static int64_t effect_of_function(struct diff_row *row, enum measure measure)
{
	struct change *change = &row->changes[measure];

	row->presence = PRESENCE_BOTH; /* what was not sampled may still have run */
	change->is_noise |= is_sampling_noise(row, measure);
	return change_beyond_noise(change);
}

/* Counts of different events compare only in proportion. */
static int64_t effect_of_counter(const struct diff_row *row)
{
	int64_t size = change_in(row, MEASURE_EVENTS);
	int64_t old = row->changes[MEASURE_EVENTS].sides[SIDE_OLD].median;

	return compare64(size, 0) * scale64(1000000, llabs(size), max64(old, 1));
}

static void score(const struct diff_rules *rules, struct diff_row *row)
{
	enum entry_kind kind = row->entry.key.kind;
	int64_t least = rules->metric == TOTAL_PROCESSES ? 0 : rules->slight_ns;

	if (kind == ENTRY_COUNTER) {
		row->effect = effect_of_counter(row);
		row->is_notable = true;
	} else if (kind == ENTRY_FUNCTION) {
		row->effect = effect_of_function(row, rules->function_measure);
		row->is_notable = row->effect;
	} else {
		row->effect = effect_on(row, rules->metric);
		row->is_notable =
			llabs(row->effect) > least ||
			(rules->metric == TOTAL_WALL && llabs(delay_by(row, MEASURE_PATH)) > least);
	}
	/* An activity that got slower beside the path is next in line, though it has no effect yet.
	 */
	if (kind == ENTRY_SPAN && rules->metric == TOTAL_WALL)
		row->is_notable |= llabs(change_in(row, MEASURE_WALL)) > least;
}

row_list rank_each(const struct diff_rules *rules, enum breakdown breakdown)
{
	row_list rows = { 0 };

	for (entry_id id = 0; id < rules->set->entries.count; id++) {
		if (rules->set->entries.items[id].key.breakdown != breakdown)
			continue;
		struct diff_row row = row_for(rules->set, &id, 1);

		score(rules, &row);
		if (row_is_comparable(&row))
			vector_push(&rows, row);
	}
	vector_sort(&rows, by_falling_effect);
	return rows;
}

row_list rank_tests(const row_list *spans)
{
	row_list tests = { 0 };

	vector_for_each(span, spans) {
		struct diff_row test = *span;

		if (test.entry.key.span_kind != SPAN_TEST)
			continue;
		test.effect = change_in(&test, MEASURE_WALL);
		test.is_notable = llabs(test.effect) >
				  max64(test.changes[MEASURE_WALL].sides[SIDE_OLD].median / 5,
					SLIGHT_FOR_TEST);
		vector_push(&tests, test);
	}
	vector_sort(&tests, by_falling_effect);
	return tests;
}

/* Gathers the rows of families. */
struct grouper {
	const struct diff_rules *rules;
	row_list rows;
	uint32_t *row_of; /* by entry: one more than the index of the row that it is in */
};

static int by_group(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return (a->group > b->group) - (a->group < b->group) ?: compare64(a->entry, b->entry);
}

/* Takes the group that starts at `*next` in sorted `members`. False at their end. */
static bool take_group(const member_list *members, size_t *next, entry_list *group)
{
	const size_t first = *next;

	group->count = 0;
	for (; *next < members->count && members->items[*next].group == members->items[first].group;
	     ++*next)
		vector_push(group, members->items[*next].entry);
	return group->count;
}

static void add_row(struct grouper *grouper, const entry_id *members, size_t count, bool is_rest)
{
	struct diff_row row = row_for(grouper->rules->set, members, count);

	if (!row_is_comparable(&row))
		return;
	row.is_rest = is_rest && count > 1;
	score(grouper->rules, &row);
	vector_push(&grouper->rows, row);
	for (size_t i = 0; i < count; i++)
		grouper->row_of[members[i]] = (uint32_t)grouper->rows.count;
}

/* The path is left out: it runs through only one of several hosts that all got slower. */
static enum measure most_changed(const struct diff_row *row, enum total metric)
{
	if (metric != TOTAL_WALL)
		return metric == TOTAL_CPU ? MEASURE_CPU : MEASURE_PROCESSES;
	return llabs(change_in(row, MEASURE_CPU)) > llabs(change_in(row, MEASURE_WALL))
		       ? MEASURE_CPU
		       : MEASURE_WALL;
}

struct candidate {
	double change;
	bool may_stand_out; /* the change is slight neither for the job nor for the member */
};

static struct candidate candidate_for(const struct diff_rules *rules, entry_id id)
{
	struct diff_row row = row_for(rules->set, &id, 1);
	const struct change *change = &row.changes[most_changed(&row, rules->metric)];
	int64_t size = change_beyond_noise(change);

	score(rules, &row);
	return (struct candidate){
		(double)size, row.is_notable && llabs(size) > change->sides[SIDE_OLD].median / 5
	};
}

static void add_family(struct grouper *grouper, entry_id *members, size_t count)
{
	AUTO_FREE struct candidate *candidates = xcalloc(count, sizeof(*candidates));
	double net = 0, gross = 0;
	size_t rest = 0;

	for (size_t i = 0; i < count && count > 1; i++) {
		candidates[i] = candidate_for(grouper->rules, members[i]);
		net += candidates[i].change;
		gross += fabs(candidates[i].change);
	}
	for (size_t i = 0; i < count; i++) {
		double change = candidates[i].change;
		double others = change < 0 ? change - net : net - change; /* in its direction */

		if (candidates[i].may_stand_out && fabs(change) > gross / 10 &&
		    fabs(change) * (double)(count - 1) > STANDING_OUT * others)
			add_row(grouper, &members[i], 1, false);
		else
			members[rest++] = members[i];
	}
	if (rest)
		add_row(grouper, members, rest, rest < count);
}

static void find_causes(struct grouper *grouper)
{
	const struct run_set *set = grouper->rules->set;
	AUTO_FREE int64_t *greatest = xcalloc(grouper->rows.count, sizeof(*greatest));
	member_list parts = { 0 };
	entry_list alike = { 0 };

	for (entry_id id = 0; id < set->entries.count; id++) {
		const struct entry_key *key = &set->entries.items[id].key;

		if (key->breakdown == BREAKDOWN_PARTS && grouper->row_of[key->activity])
			vector_push(&parts, (struct member){
						    (uint64_t)grouper->row_of[key->activity] << 32 |
							    key->name,
						    id });
	}
	vector_sort(&parts, by_group);
	for (size_t next = 0; take_group(&parts, &next, &alike);) {
		struct diff_row part = row_for(set, alike.items, alike.count);
		uint32_t index = grouper->row_of[part.entry.key.activity] - 1;
		struct diff_row *row = &grouper->rows.items[index];
		int64_t effect =
			effect_on(&part, grouper->rules->metric) * compare64(row->effect, 0);

		if (effect > max64(llabs(row->effect) / 2, greatest[index])) {
			greatest[index] = effect;
			row->cause = part.entry.key.name;
		}
	}
	vector_deinit(&parts);
	vector_deinit(&alike);
}

row_list rank_families(const struct diff_rules *rules, enum breakdown breakdown)
{
	const struct run_set *set = rules->set;
	AUTO_FREE uint32_t *row_of = xcalloc(set->entries.count, sizeof(*row_of));
	struct grouper grouper = { rules, .row_of = row_of };
	member_list members = { 0 };
	entry_list family = { 0 };

	for (entry_id id = 0; id < set->entries.count; id++) {
		const struct entry *entry = &set->entries.items[id];
		uint64_t kind = (uint64_t)entry->key.kind * SPAN_KIND_COUNT + entry->key.span_kind;

		if (entry->key.breakdown == breakdown)
			vector_push(&members, (struct member){ kind << 32 | entry->family, id });
	}
	vector_sort(&members, by_group);
	for (size_t next = 0; take_group(&members, &next, &family);)
		add_family(&grouper, family.items, family.count);
	if (grouper.rows.items) {
		find_causes(&grouper);
		vector_sort(&grouper.rows, by_falling_effect);
	}
	vector_deinit(&members);
	vector_deinit(&family);
	return grouper.rows;
}
