#include "model/gap.h"

#include "base/text.h"

const struct gap_info gap_kinds[GAP_UNKNOWN + 1] = {
#define GAP(constant, name, flags, message) { name, flags, message },
#include "model/gap_kinds.def"
#undef GAP
};

enum gap_kind gap_kind_named(struct bytes name)
{
	enum gap_kind kind = 0;

	while (kind < GAP_UNKNOWN && !text_equals(name, gap_kinds[kind].name))
		kind++;
	return kind;
}

enum gap_kind gap_kind_of(const struct event *event)
{
	struct bytes list = event->text;

	return gap_kind_named(text_take_until(&list, '\0'));
}

struct event gap_event(int64_t time, enum gap_kind kind, int64_t count, const char *message,
		       struct buffer *text)
{
	struct event event = event_of(EVENT_GAP, time, TRACK_JOB);

	text->size = 0;
	buffer_printf(text, "%s%c%s%c", gap_kinds[kind].name, '\0',
		      message ?: gap_kinds[kind].message, '\0');
	event.gap.count = count;
	event.text = buffer_bytes(text);
	return event;
}
