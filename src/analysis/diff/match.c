/* Gives one name to entries whose names differ only in random parts. */
#include "analysis/diff/random_names.h"
#include "analysis/diff/run_set.h"
#include "base/bytes.h"

/* Each name is tried with this many before it, so that the cost keeps in proportion. */
#define MOST_NEIGHBOURS 64
/* In bits. One side has many names that are much alike, and to join them is only tidier. */
#define SAME_SIDE_MARGIN_BITS 12

struct name {
	string_id id;
	struct bytes text; /* its own, or that of an example of it */
	uint8_t sides;
	uint32_t parent; /* in a union-find forest, whose roots are the first of each group */
};

typedef VECTOR(struct name) name_list;

/* No generator makes the names of counters or tests, or of functions that have a symbol. */
static bool may_be_random(const struct run_set *set, const struct entry *entry)
{
	if (entry->key.kind == ENTRY_FUNCTION)
		return text_ends_with(strings_get(&set->strings, entry->key.name), NO_SYMBOL);
	return entry->key.kind != ENTRY_COUNTER && entry->key.span_kind != SPAN_TEST;
}

/* Names that may match come together. */
static int by_shape(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return names_compare_punctuation(a->text, b->text)
		       ?: compare64((int64_t)a->text.size, (int64_t)b->text.size)
		       ?: memcmp(a->text.data, b->text.data, a->text.size);
}

/* For each string, a bit for each side that has an entry of that name. The caller frees it. */
static uint8_t *find_sides(const struct run_set *set)
{
	uint8_t *sides = xcalloc(set->strings.ends.count, sizeof(*sides));

	vector_for_each(entry, &set->entries) {
		uint8_t found = 0;

		for (uint32_t at = entry->latest; at != NO_ID;
		     at = set->measurements.items[at].earlier)
			found |= 1 << set->runs.items[set->measurements.items[at].run].side;
		if (entry->key.name != NO_ID && may_be_random(set, entry)) {
			sides[entry->key.name] |= found;
			sides[entry->family == NO_ID ? entry->key.name : entry->family] |= found;
		}
	}
	return sides;
}

static bool is_one_side(uint8_t sides)
{
	return __builtin_popcount(sides) == 1;
}

static uint32_t root_of(struct name *names, uint32_t index)
{
	while (names[index].parent != index)
		index = names[index].parent = names[names[index].parent].parent;
	return index;
}

static void group(name_list *list)
{
	vector_sort(list, by_shape);
	struct name *names = list->items;

	for (uint32_t i = 0; i < list->count; i++) {
		names[i].parent = i;
		for (uint32_t j = i; j-- && i - j <= MOST_NEIGHBOURS;) {
			uint32_t ours = root_of(names, i), theirs = root_of(names, j);

			if (ours != theirs &&
			    names_differ_at_random(
				    names[i].text, names[j].text,
				    names[i].sides == names[j].sides ? SAME_SIDE_MARGIN_BITS : 0))
				names[max64(ours, theirs)].parent = (uint32_t)min64(ours, theirs);
		}
	}
}

/* Maps each name in a group to what the whole group shares. */
static struct map name_groups(struct strings *strings, struct name *names, size_t count)
{
	AUTO_FREE struct buffer *shared = xcalloc(count, sizeof(*shared));
	struct map renamed = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		uint32_t root = root_of(names, i);
		struct buffer narrower = { 0 };

		if (root == i)
			continue;
		names_append_shared(&narrower,
				    shared[root].size ? buffer_bytes(&shared[root])
						      : names[root].text,
				    names[i].text);
		buffer_deinit(&shared[root]);
		shared[root] = narrower;
	}
	for (uint32_t i = 0; i < count; i++)
		if (shared[root_of(names, i)].size)
			map_put(&renamed, names[i].id,
				strings_intern(strings, buffer_bytes(&shared[root_of(names, i)])));
	for (size_t i = 0; i < count; i++)
		buffer_deinit(&shared[i]);
	return renamed;
}

static string_id new_name(const struct map *renamed, string_id name)
{
	return map_get(renamed, name) == NO_ID ? name : map_get(renamed, name);
}

/* Puts a list of measurements, which may be empty, in front of those of an entry. */
static void move_measurements(struct run_set *set, entry_id id, uint32_t latest)
{
	uint32_t *end = &latest;

	while (*end != NO_ID)
		end = &set->measurements.items[*end].earlier;
	*end = set->entries.items[id].latest;
	set->entries.items[id].latest = latest;
}

/* Adds each entry again under its new name, activities before their parts. Takes over `renamed`. */
static void rename_entries(struct run_set *set, struct map renamed)
{
	if (!renamed.count)
		return;
	const size_t count = set->entries.count;
	AUTO_FREE struct entry *entries = set->entries.items;
	AUTO_FREE entry_id *new_ids = xcalloc(count, sizeof(*new_ids));

	memset(&set->entries, 0, sizeof(set->entries));
	strings_deinit(&set->keys);
	set->keys = (struct strings){ 0 };
	for (entry_id id = 0; id < count; id++) {
		struct entry entry = entries[id];

		if (may_be_random(set, &entry)) {
			entry.key.name = new_name(&renamed, entry.key.name);
			entry.family = new_name(&renamed, entry.family);
		}
		if (entry.key.activity != NO_ID)
			entry.key.activity = new_ids[entry.key.activity];
		new_ids[id] = run_set_entry_for(set, entry.key, entry.family);
		move_measurements(set, new_ids[id], entry.latest);
	}
	map_deinit(&renamed);
}

static struct map match_names(struct run_set *set)
{
	AUTO_FREE uint8_t *sides = find_sides(set);
	name_list names = { 0 };

	for (string_id id = 0; id < set->strings.ends.count; id++)
		if (is_one_side(sides[id]))
			vector_push(&names,
				    (struct name){ id, strings_get(&set->strings, id), sides[id] });
	group(&names);
	struct map renamed = name_groups(&set->strings, names.items, names.count);

	vector_deinit(&names);
	return renamed;
}

/*
 * A label leaves out an argument that looks random, and one that is random does not always look
 * it. So a label that shows one becomes that of a like command line, which does not.
 */
static struct map match_examples(struct run_set *set)
{
	const struct strings *strings = &set->strings;
	AUTO_FREE uint8_t *sides = find_sides(set);
	AUTO(map_deinit) struct map shortest = { 0 }; /* label, by root */
	struct map renamed = { 0 };
	name_list names = { 0 };

	vector_for_each(example, &set->examples)
		vector_push(&names,
			    (struct name){ example->label, strings_get(strings, example->argv),
					   1 << example->side });
	group(&names);
	for (uint32_t i = 0; i < names.count; i++) {
		uint32_t root = root_of(names.items, i);

		if (root == i || strings_get(strings, names.items[i].id).size <
					 strings_get(strings, map_get(&shortest, root)).size)
			map_put(&shortest, root, names.items[i].id);
	}
	for (uint32_t i = 0; i < names.count; i++) {
		string_id label = names.items[i].id,
			  other = map_get(&shortest, root_of(names.items, i));

		if (is_one_side(sides[label]) &&
		    names_compare_punctuation(strings_get(strings, label),
					      strings_get(strings, other)))
			map_put(&renamed, label, other);
	}
	vector_deinit(&names);
	return renamed;
}

static struct map match_short_labels(struct run_set *set)
{
	AUTO_FREE uint8_t *sides = find_sides(set);
	struct map renamed = { 0 };

	vector_for_each(other, &set->short_labels)
		if (is_one_side(sides[other->label]))
			map_put(&renamed, other->label,
				map_get(&set->longest_labels, other->identity));
	return renamed;
}

void run_set_match_random_names(struct run_set *set)
{
	rename_entries(set, known_tasks_labels(&set->tasks, &set->strings));
	rename_entries(set, match_short_labels(set));
	rename_entries(set, match_examples(set));
	rename_entries(set, match_names(set));
}
