#include "base/containers/id_map.h"

void numbering_deinit(struct numbering *numbering)
{
	vector_deinit(&numbering->runs);
}

bool numbering_add(struct numbering *numbering, int64_t number)
{
	struct numbering_run none = { .first_number = 1 };
	size_t count = numbering->runs.count;
	struct numbering_run *last = count ? &numbering->runs.items[count - 1] : &none;
	uint32_t index = last->first_index + last->count;

	if (number < last->first_number || number - last->first_number < last->count ||
	    index == NO_ID)
		return false;
	if (count && number - last->first_number == last->count)
		last->count++;
	else
		vector_push(&numbering->runs, (struct numbering_run){ number, index, 1 });
	return true;
}

uint32_t numbering_find(const struct numbering *numbering, int64_t number)
{
	size_t low = 0, high = numbering->runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct numbering_run *run = &numbering->runs.items[middle];

		if (number < run->first_number)
			high = middle;
		else if (number - run->first_number >= run->count)
			low = middle + 1;
		else
			return run->first_index + (uint32_t)(number - run->first_number);
	}
	return NO_ID;
}
