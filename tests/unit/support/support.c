#include "support/support.h"

#include <string.h>

int64_t random_below(uint64_t *seed, int64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (int64_t)((*seed >> 16) % (uint64_t)limit);
}

struct event *event_add(event_list *events, enum event_kind kind, int64_t time, track_id track)
{
	vector_push(events, event_of(kind, time, track));
	return &events->items[events->count - 1];
}

struct listed_source {
	struct source source;
	VECTOR(const struct event *) order;
	size_t next;
};

static struct error *read_one(struct source *source, struct batch *batch)
{
	struct listed_source *listed = CONTAINER_OF(source, struct listed_source, source);

	batch->count = listed->next < listed->order.count;
	batch->events = batch->count ? listed->order.items[listed->next++] : NULL;
	return NULL;
}

static int by_time_then_place(const void *left, const void *right)
{
	const struct event *a = *(struct event *const *)left, *b = *(struct event *const *)right;

	return compare64(a->time, b->time) ?: compare64(a - b, 0);
}

const struct report *report_from(event_list *events)
{
	struct listed_source listed = { .source = { .format = "test", .read = read_one } };
	const struct report *report = NULL;

	vector_for_each(event, events)
		vector_push(&listed.order, event);
	vector_sort(&listed.order, by_time_then_place);
	assert_null(report_create(&listed.source, &report));
	vector_deinit(&listed.order);
	vector_deinit(events);
	return report;
}

struct bytes list_from(struct buffer *storage, const char *text)
{
	storage->size = 0;
	for (size_t i = 0; i <= strlen(text); i++)
		buffer_append_byte(storage, text[i] == '|' ? '\0' : text[i]);
	return buffer_bytes(storage);
}
