#include "base/containers/heap.h"

static bool precedes(struct heap_entry a, struct heap_entry b)
{
	return a.key < b.key || (a.key == b.key && a.id < b.id);
}

void heap_push(heap *queue, double key, uint32_t id)
{
	const struct heap_entry entry = { key, id };
	size_t at = vector_push(queue, entry);

	for (; at && precedes(entry, queue->items[(at - 1) / 2]); at = (at - 1) / 2)
		queue->items[at] = queue->items[(at - 1) / 2];
	queue->items[at] = entry;
}

uint32_t heap_pop(heap *queue)
{
	struct heap_entry *items = queue->items;
	const struct heap_entry first = items[0], last = items[--queue->count];
	size_t at = 0;

	for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
		child += child + 1 < queue->count && precedes(items[child + 1], items[child]);
		if (!precedes(items[child], last))
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return first.id;
}
