#include "analysis/nearest.h"

#include "analysis/spans/labels.h"
#include "base/bytes.h"

#define MOST_SUGGESTIONS 5
#define MOST_COMPARISONS 200000

void nearest_offer(struct nearest *nearest, string_id id)
{
	if (id == NO_ID || nearest->offered.count == MOST_COMPARISONS ||
	    map_get(&nearest->offered, id) != NO_ID)
		return;
	struct bytes text = strings_get(nearest->strings, id);
	struct bytes plain = { text.data, text.size - label_tail(text).size };
	int64_t distance = min64(
		text_distance(text, nearest->name),
		text_distance(plain.size < text.size ? plain : text_basename(text), nearest->name));

	map_put(&nearest->offered, id, 0);
	/* Of those that are equally far, the first to be offered is kept. */
	heap_push(&nearest->farthest_first,
		  -(double)distance - (double)nearest->offered.count / (2 * MOST_COMPARISONS), id);
	if (nearest->farthest_first.count > MOST_SUGGESTIONS)
		heap_pop(&nearest->farthest_first);
}

struct error *nearest_advise(struct nearest *nearest, struct error *error)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };
	string_id names[MOST_SUGGESTIONS];
	size_t count = 0;

	while (nearest->farthest_first.count)
		names[count++] = heap_pop(&nearest->farthest_first);
	while (count--)
		buffer_printf(&list, "\"%.*s\"%s",
			      BYTES(strings_get(nearest->strings, names[count])),
			      count ? ", " : "");
	map_deinit(&nearest->offered);
	vector_deinit(&nearest->farthest_first);
	return list.size ? error_advise(error, "The nearest names are %s.", buffer_string(&list))
			 : error;
}
