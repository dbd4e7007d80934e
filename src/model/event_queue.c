#include "model/event_queue.h"

void event_queue_deinit(struct event_queue *queue)
{
	vector_deinit(&queue->events);
	buffer_deinit(&queue->texts);
}

void event_queue_add(struct event_queue *queue, const struct event *event)
{
	vector_push(&queue->events, *event);
	if (event->text.size)
		buffer_append(&queue->texts, event->text.data, event->text.size);
}

void event_queue_add_gap(struct event_queue *queue, int64_t time, enum gap_kind kind, int64_t count)
{
	event_queue_add_gap_as(queue, time, kind, count, "%s", gap_kinds[kind].message);
}

void event_queue_add_gap_as(struct event_queue *queue, int64_t time, enum gap_kind kind,
			    int64_t count, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	va_list arguments;

	if (!count)
		return;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	struct event event = gap_event(time, kind, count, message, &text);

	event_queue_add(queue, &event);
}

struct batch event_queue_take(struct event_queue *queue)
{
	struct batch batch = { queue->events.items, queue->events.count };
	size_t offset = 0;

	vector_for_each(event, &queue->events) {
		event->text.data = event->text.size ? queue->texts.data + offset : NULL;
		offset += event->text.size;
	}
	queue->events.count = queue->texts.size = 0;
	return batch;
}
