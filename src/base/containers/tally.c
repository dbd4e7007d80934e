#include "base/containers/tally.h"

void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->rows);
	map_deinit(&tally->by_key);
}

void tally_add(struct tally *tally, uint32_t group, uint32_t item, int64_t amount)
{
	tally_add_row(tally, (struct tally_row){ group, item, 1, max64(amount, UNKNOWN) });
}

void tally_add_row(struct tally *tally, struct tally_row more)
{
	uint64_t key = (uint64_t)more.group << 32 | more.item;
	uint32_t index = map_get(&tally->by_key, key);

	if (index == NO_ID) {
		map_put(&tally->by_key, key, (uint32_t)vector_push(&tally->rows, more));
		return;
	}
	struct tally_row *row = &tally->rows.items[index];

	row->count += more.count;
	row->sum = add_known(row->sum, more.sum);
}

static int by_group_and_falling_sum(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return compare64(a->group, b->group)	 ?:
		       compare64(b->sum, a->sum) ?:
						   compare64(a->item, b->item);
}

void tally_sort(struct tally *tally)
{
	vector_sort(&tally->rows, by_group_and_falling_sum);
	/* From here on, the map gives the first row of each group. */
	map_deinit(&tally->by_key);
	for (size_t i = tally->rows.count; i--;)
		map_put(&tally->by_key, tally->rows.items[i].group, (uint32_t)i);
}

struct tally_view tally_group(const struct tally *tally, uint32_t group)
{
	/* Callers add the count to the rows, which C forbids of a null pointer. */
	static const struct tally_row none;
	size_t first = map_get(&tally->by_key, group), end = first;

	while (end < tally->rows.count && tally->rows.items[end].group == group)
		end++;
	return (struct tally_view){ end > first ? &tally->rows.items[first] : &none, end - first };
}
