#include "agent/window/outcome.h"

#include "base/io/file.h"
#include "store/format.h"

void outcome_send(int fd, struct outcome_item item)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };

	buffer_append_varint(&out, item.kind);
	buffer_append_signed(&out, item.amount);
	buffer_append_varint(&out, item.text.size);
	buffer_append(&out, item.text.data, item.text.size);
	(void)!file_write_all(fd, buffer_bytes(&out));
}

void outcome_send_event(int fd, const struct event *event)
{
	AUTO(buffer_deinit) struct buffer record = { 0 };

	record_encode(&record, event, event->time);
	outcome_send(fd, (struct outcome_item){ OUTCOME_EVENT, .text = buffer_bytes(&record) });
}

bool outcome_take(struct cursor *items, struct outcome_item *item)
{
	item->kind = (enum outcome_kind)cursor_varint(items);
	item->amount = cursor_signed(items);
	item->text = cursor_bytes(items, cursor_varint(items));
	return !items->failed;
}
