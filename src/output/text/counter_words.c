#include "output/text/counter_words.h"

#include "base/text.h"

const char *counter_state_words(enum count_state state)
{
	static const char *const words[COUNT_STATE_END] = { "counted", "not counted",
							    "not supported", "not permitted" };

	return words[state];
}

struct bytes counter_text(const struct report *report, string_id id)
{
	return id == NO_ID ? bytes_of("") : strings_get(&report->strings, id);
}

void counter_append_event(struct buffer *out, const struct report *report,
			  const struct counter *counter)
{
	struct bytes event = counter_text(report, counter->event);

	text_append_printable(out, event);
	if (counter->figures.flags & COUNT_USER_ONLY)
		buffer_append_string(out, text_contains(event, "/") ? "u" : ":u");
}

bool counter_is_time(const struct report *report, const struct counter *counter)
{
	return text_equals(counter_text(report, counter->unit), "ns") && !counter->figures.decimals;
}
