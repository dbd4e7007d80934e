/* Turns span messages into events, and keeps track of the span that each process is in. */
#include "capture/tracker/tracker.h"

#include "base/text.h"

/* Ids are kept to the end, since a span may be joined or opened again after it has ended. */
#define MOST_SPANS 4000000

struct tracked_span *tracker_span(const struct tracker *tracker, span_number number)
{
	return number == NO_SPAN ? NULL : &tracker->spans.items[number - 1];
}

static span_number span_named(const struct tracker *tracker, const char *id)
{
	string_id index = strings_find(&tracker->span_ids, bytes_of(id));

	return index == NO_ID ? NO_SPAN : index + 1;
}

static span_number add_span(struct tracker *tracker, struct tracked *sender,
			    const struct span_line *line, struct bytes attributes)
{
	span_number parent = span_named(tracker, line->parent);

	if (tracker->spans.count == MOST_SPANS)
		return NO_SPAN;
	tracker->stray_span_messages += *line->parent && parent == NO_SPAN;
	parent = parent ?: sender->span;

	const struct tracked_span *above = tracker_span(tracker, parent);
	struct tracked_span span = above ? *above : (struct tracked_span){ 0 };
	enum span_kind kind = span_kind_named(attribute_find(attributes, "kind"));
	span_number number = strings_intern(&tracker->span_ids, bytes_of(line->id)) + 1;

	span.parent = parent;
	span.is_open = false;
	span.is_private |= attribute_is_on(attributes, "private");
	if (kind == SPAN_PLAYBOOK)
		private_spans_note_playbook(tracker, sender);
	if (kind == SPAN_TASK || kind == SPAN_PLAYBOOK)
		span.task = kind == SPAN_TASK ? number : NO_SPAN;
	vector_push(&tracker->spans, span);
	return number;
}

static void set_open(struct tracker *tracker, span_number number, bool is_open)
{
	struct tracked_span *span = tracker_span(tracker, number);

	if (span->is_open == is_open)
		return;
	span->is_open = is_open;
	private_spans_note_span(tracker, span);
}

/* The report's arithmetic rests on these, so a password that is "task" or "5" must not hide them.
 */
static bool is_structural(struct attribute attribute)
{
	if (text_is_one_of(attribute.key, "forks boot_faults"))
		return is_known(text_to_number(attribute.value));
	return text_is_one_of(attribute.key, "kind status strategy") &&
	       text_is_one_of(attribute.value,
			      "user playbook play role task item ok changed failed "
			      "ignored skipped unreachable linear free");
}

static struct bytes storable(struct tracker *tracker, const struct tracked *sender,
			     struct bytes attributes)
{
	bool is_withheld = private_spans_withholds_attributes(tracker, sender);
	struct buffer *out = &tracker->scratch;

	out->size = 0;
	for (struct bytes item; text_take_item(&attributes, &item);) {
		struct attribute attribute = attribute_from(item);

		if (is_withheld && !text_is_one_of(attribute.key, "kind status private"))
			continue;
		if (tracker->argv_policy == ARGV_FULL || is_structural(attribute)) {
			buffer_append(out, item.data, item.size);
		} else if (text_is_one_of(attribute.key, "name template")) {
			buffer_printf(out, "%.*s=", BYTES(attribute.key));
			mask_text(tracker->masker, TEXT_PROSE, attribute.value, out);
		} else {
			mask_text(tracker->masker, TEXT_ARGUMENT, item, out);
		}
		buffer_append_byte(out, '\0');
	}
	return buffer_bytes(out);
}

static void emit_move(struct tracker *tracker, struct tracked *process, enum event_kind kind,
		      span_number number, int64_t cpu_ns)
{
	struct event event = tracker_event(tracker, kind, process);

	event.membership.span = number == NO_SPAN ? UNKNOWN : number;
	event.membership.cpu_ns = cpu_ns;
	tracker_emit(tracker, &event);
	process->span = number;
	private_spans_note_move(tracker, process);
}

void track_span_message(struct tracker *tracker, const struct span_message *message,
			struct bytes attributes)
{
	static const enum event_kind kinds[SPAN_VERB_COUNT] = {
		[SPAN_BEGIN] = EVENT_SPAN_BEGIN,
		[SPAN_SET] = EVENT_SPAN_SET,
		[SPAN_END] = EVENT_SPAN_END,
		[SPAN_JOIN] = EVENT_SPAN_SET,
	};
	const struct span_line *line = &message->line;
	struct tracked *sender = tracker_find_sender(tracker, message->sender);
	span_number number = span_named(tracker, line->id);

	if (!sender) {
		tracker->untraceable++;
		return;
	}
	if (number == NO_SPAN && line->verb == SPAN_BEGIN)
		number = add_span(tracker, sender, line, attributes);
	if (number == NO_SPAN) {
		tracker->stray_span_messages++;
		return;
	}
	struct event event = tracker_event(tracker, kinds[line->verb], sender);
	span_number parent = tracker_span(tracker, number)->parent;

	event.span.number = number;
	/* A message that came late is tracked at a later time than its own. */
	event.span.age_ns = add_known(max64(tracker->now_ns - line->time_ns, 0), line->ago_ns);
	if (line->verb == SPAN_BEGIN && parent != NO_SPAN)
		event.span.parent = parent;
	event.text = storable(tracker, sender, attributes);
	if (line->verb != SPAN_JOIN || event.text.size)
		tracker_emit(tracker, &event);

	if (line->verb == SPAN_BEGIN || line->verb == SPAN_END)
		set_open(tracker, number, line->verb == SPAN_BEGIN);
	if (line->verb == SPAN_JOIN)
		emit_move(tracker, sender, EVENT_SPAN_JOIN, number, line->cpu_ns);
	else if (line->verb == SPAN_END && sender->span == number)
		emit_move(tracker, sender, EVENT_SPAN_LEAVE, parent, line->cpu_ns);
}
