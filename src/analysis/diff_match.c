#include "analysis/diff_match.h"

#include "analysis/diff_clerk.h"
#include "analysis/diff_random.h"
#include "base/bytes.h"

/* Each name is tried with this many before it, so that the cost keeps in proportion. */
#define MOST_NEIGHBOURS 64
/* In bits. One side has many names that are much alike, and to join them is only tidier. */
#define DOUBT_WITHIN_SIDE 12

/* A name that only one side has. */
struct name {
	string_id id;
	struct bytes text;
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

static name_list list_one_sided(const struct ledger *ledger)
{
	AUTO_FREE uint8_t *sides = xcalloc(ledger->strings.ends.count, sizeof(*sides));
	name_list names = { 0 };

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
	for (string_id id = 0; id < ledger->strings.ends.count; id++)
		if (__builtin_popcount(sides[id]) == 1)
			vector_push(&names, (struct name){ id, strings_get(&ledger->strings, id),
							   sides[id] });
	vector_sort(&names, by_shape);
	return names;
}

static uint32_t leader_of(struct name *names, uint32_t index)
{
	while (names[index].leader != index)
		index = names[index].leader = names[names[index].leader].leader;
	return index;
}

static void group(struct name *names, size_t count)
{
	for (uint32_t i = 0; i < count; i++) {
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

/* Enters all work again under its new name. A step comes before its parts. */
static void rename_work(struct ledger *ledger, const struct map *renamed)
{
	const size_t count = ledger->works.count;
	AUTO_FREE struct work *works = ledger->works.items;
	AUTO_FREE work_id *new_ids = xcalloc(count, sizeof(*new_ids));

	memset(&ledger->works, 0, sizeof(ledger->works));
	strings_deinit(&ledger->keys);
	ledger->keys = (struct strings){ 0 };
	for (work_id id = 0; id < count; id++) {
		struct work work = works[id];

		if (may_be_random(ledger, &work)) {
			work.key.name = new_name(renamed, work.key.name);
			work.family = new_name(renamed, work.family);
		}
		if (work.key.step != NO_ID)
			work.key.step = new_ids[work.key.step];
		new_ids[id] = ledger_work_for(ledger, work.key, work.family);
		add_readings(ledger, new_ids[id], work.latest);
	}
}

void ledger_match_random_names(struct ledger *ledger)
{
	name_list names = list_one_sided(ledger);

	group(names.items, names.count);
	AUTO(map_deinit)
	struct map renamed = name_groups(&ledger->strings, names.items, names.count);

	if (renamed.count)
		rename_work(ledger, &renamed);
	vector_deinit(&names);
}
