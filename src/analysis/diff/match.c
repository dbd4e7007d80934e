#include "analysis/diff/match.h"

#include "analysis/diff/collector.h"
#include "analysis/diff/random_names.h"
#include "base/bytes.h"

/* Each name is tried with this many before it, so that the cost keeps in proportion. */
#define MOST_NEIGHBOURS 64
/* In bits. One side has many names that are much alike, and to join them is only tidier. */
#define DOUBT_WITHIN_SIDE 12

struct name {
	string_id id;
	struct bytes text; /* its own, or that of an example of it */
	uint8_t sides;
	uint32_t leader; /* leads on to the first of its group */
};

typedef VECTOR(struct name) name_list;

/* No generator makes the names of counters, or of functions that have a symbol. */
static bool may_be_random(const struct ledger *ledger, const struct work *work)
{
	if (work->key.kind == WORK_FUNCTION)
		return text_ends_with(strings_get(&ledger->strings, work->key.name), NO_SYMBOL);
	return work->key.kind != WORK_COUNTER;
}

/* Names that may match come together. */
static int by_shape(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return names_compare_punctuation(a->text, b->text)
		       ?: compare64((int64_t)a->text.size, (int64_t)b->text.size)
		       ?: memcmp(a->text.data, b->text.data, a->text.size);
}

/* For each string, a bit for each side that has work of that name. The caller frees it. */
static uint8_t *find_sides(const struct ledger *ledger)
{
	uint8_t *sides = xcalloc(ledger->strings.ends.count, sizeof(*sides));

	vector_for_each(work, &ledger->works) {
		uint8_t found = 0;

		for (uint32_t at = work->latest; at != NO_ID;
		     at = ledger->readings.items[at].earlier)
			found |= 1 << ledger->runs.items[ledger->readings.items[at].run].side;
		if (work->key.name != NO_ID && may_be_random(ledger, work)) {
			sides[work->key.name] |= found;
			sides[work->family == NO_ID ? work->key.name : work->family] |= found;
		}
	}
	return sides;
}

static bool is_one_side(uint8_t sides)
{
	return __builtin_popcount(sides) == 1;
}

static uint32_t leader_of(struct name *names, uint32_t index)
{
	while (names[index].leader != index)
		index = names[index].leader = names[names[index].leader].leader;
	return index;
}

static void group(name_list *list)
{
	vector_sort(list, by_shape);
	struct name *names = list->items;

	for (uint32_t i = 0; i < list->count; i++) {
		names[i].leader = i;
		for (uint32_t j = i; j-- && i - j <= MOST_NEIGHBOURS;) {
			uint32_t ours = leader_of(names, i), theirs = leader_of(names, j);

			if (ours != theirs &&
			    names_differ_at_random(
				    names[i].text, names[j].text,
				    names[i].sides == names[j].sides ? DOUBT_WITHIN_SIDE : 0))
				names[max64(ours, theirs)].leader = (uint32_t)min64(ours, theirs);
		}
	}
}

/* Maps each name in a group to what the whole group shares. */
static struct map name_groups(struct strings *strings, struct name *names, size_t count)
{
	AUTO_FREE struct buffer *shared = xcalloc(count, sizeof(*shared));
	struct map renamed = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		uint32_t leader = leader_of(names, i);
		struct buffer narrower = { 0 };

		if (leader == i)
			continue;
		names_append_shared(&narrower,
				    shared[leader].size ? buffer_bytes(&shared[leader])
							: names[leader].text,
				    names[i].text);
		buffer_deinit(&shared[leader]);
		shared[leader] = narrower;
	}
	for (uint32_t i = 0; i < count; i++)
		if (shared[leader_of(names, i)].size)
			map_put(&renamed, names[i].id,
				strings_intern(strings,
					       buffer_bytes(&shared[leader_of(names, i)])));
	for (size_t i = 0; i < count; i++)
		buffer_deinit(&shared[i]);
	return renamed;
}

static string_id new_name(const struct map *renamed, string_id name)
{
	return map_get(renamed, name) == NO_ID ? name : map_get(renamed, name);
}

static void add_readings(struct ledger *ledger, work_id id, uint32_t latest)
{
	for (uint32_t at = latest, earlier; at != NO_ID; at = earlier) {
		earlier = ledger->readings.items[at].earlier;
		if (earlier == NO_ID) {
			ledger->readings.items[at].earlier = ledger->works.items[id].latest;
			ledger->works.items[id].latest = latest;
		}
	}
}

/* Enters all work again under its new name. A step comes before its parts. Takes over `renamed`. */
static void rename_work(struct ledger *ledger, struct map renamed)
{
	if (!renamed.count)
		return;
	const size_t count = ledger->works.count;
	AUTO_FREE struct work *works = ledger->works.items;
	AUTO_FREE work_id *new_ids = xcalloc(count, sizeof(*new_ids));

	memset(&ledger->works, 0, sizeof(ledger->works));
	strings_deinit(&ledger->keys);
	ledger->keys = (struct strings){ 0 };
	for (work_id id = 0; id < count; id++) {
		struct work work = works[id];

		if (may_be_random(ledger, &work)) {
			work.key.name = new_name(&renamed, work.key.name);
			work.family = new_name(&renamed, work.family);
		}
		if (work.key.step != NO_ID)
			work.key.step = new_ids[work.key.step];
		new_ids[id] = ledger_work_for(ledger, work.key, work.family);
		add_readings(ledger, new_ids[id], work.latest);
	}
	map_deinit(&renamed);
}

static struct map match_names(struct ledger *ledger)
{
	AUTO_FREE uint8_t *sides = find_sides(ledger);
	name_list names = { 0 };

	for (string_id id = 0; id < ledger->strings.ends.count; id++)
		if (is_one_side(sides[id]))
			vector_push(&names, (struct name){ id, strings_get(&ledger->strings, id),
							   sides[id] });
	group(&names);
	struct map renamed = name_groups(&ledger->strings, names.items, names.count);

	vector_deinit(&names);
	return renamed;
}

/*
 * A label leaves out an argument that looks random, and one that is random does not always look
 * it. So a label that shows one becomes that of a like command line, which does not.
 */
static struct map match_examples(struct ledger *ledger)
{
	const struct strings *strings = &ledger->strings;
	AUTO_FREE uint8_t *sides = find_sides(ledger);
	AUTO(map_deinit) struct map shortest = { 0 }; /* label, by leader */
	struct map renamed = { 0 };
	name_list names = { 0 };

	vector_for_each(example, &ledger->examples)
		vector_push(&names,
			    (struct name){ example->label, strings_get(strings, example->argv),
					   1 << example->side });
	group(&names);
	for (uint32_t i = 0; i < names.count; i++) {
		uint32_t leader = leader_of(names.items, i);

		if (leader == i || strings_get(strings, names.items[i].id).size <
					   strings_get(strings, map_get(&shortest, leader)).size)
			map_put(&shortest, leader, names.items[i].id);
	}
	for (uint32_t i = 0; i < names.count; i++) {
		string_id label = names.items[i].id,
			  other = map_get(&shortest, leader_of(names.items, i));

		if (is_one_side(sides[label]) &&
		    names_compare_punctuation(strings_get(strings, label),
					      strings_get(strings, other)))
			map_put(&renamed, label, other);
	}
	vector_deinit(&names);
	return renamed;
}

void ledger_match_random_names(struct ledger *ledger)
{
	rename_work(ledger, match_examples(ledger));
	rename_work(ledger, match_names(ledger));
}
