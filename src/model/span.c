#include "model/span.h"

#include "base/text.h"

static const char *const kind_names[SPAN_KIND_COUNT] = {
	[SPAN_USER] = "user",	[SPAN_PLAYBOOK] = "playbook", [SPAN_PLAY] = "play",
	[SPAN_ROLE] = "role",	[SPAN_TASK] = "task",	      [SPAN_ITEM] = "item",
	[SPAN_TEST] = "test",	[SPAN_PHASE] = "phase",	      [SPAN_SLICE] = "slice",
	[SPAN_ASYNC] = "async",
};

const char *span_kind_name(enum span_kind kind)
{
	return kind_names[kind];
}

enum span_kind span_kind_named(struct bytes name)
{
	for (enum span_kind kind = 0; kind < SPAN_SLICE; kind++)
		if (text_equals(name, kind_names[kind]))
			return kind;
	return SPAN_USER;
}

struct attribute attribute_from(struct bytes text)
{
	struct bytes value = text, key = text_take_until(&value, '=');

	return (struct attribute){ key, key.size < text.size ? value : (struct bytes){ 0 } };
}

struct bytes attribute_find(struct bytes list, const char *key)
{
	struct bytes value = { 0 };

	for (struct bytes item; text_take_item(&list, &item);) {
		struct attribute attribute = attribute_from(item);

		if (text_equals(attribute.key, key))
			value = attribute.value;
	}
	return value;
}

bool attribute_is_on(struct bytes list, const char *key)
{
	struct bytes value = attribute_find(list, key);

	return value.data && !text_equals(value, "0");
}
