#include "analysis/ansible/settings.h"

#include <stdio.h>

#include "base/text.h"

static const struct {
	const char *key;
	enum setting_scope scope;
} settings[SETTING_COUNT] = {
#define AS_ROW(name, key, scope) { key, scope },
	SETTINGS(AS_ROW)
#undef AS_ROW
};

const char *setting_key(enum setting setting)
{
	return settings[setting].key;
}

enum setting_scope setting_scope(enum setting setting)
{
	return settings[setting].scope;
}

const char *origin_name(enum origin origin)
{
	static const char *const names[] = { NULL,	    "default",	    "file",
					     "environment", "command_line", "variable" };

	return names[origin];
}

static struct bytes attribute_of(const struct spans *spans, span_id id, const char *key)
{
	return id == NO_ID ? (struct bytes){ 0 }
			   : attribute_find(buffer_bytes(&spans_at(spans, id)->attributes), key);
}

struct bytes setting_text(const struct spans *spans, const struct span *span, enum setting setting)
{
	return attribute_of(spans,
			    settings[setting].scope <= SCOPE_PLAY_KEYWORD ? span->play : span->task,
			    settings[setting].key);
}

enum toggle setting_toggle(const struct spans *spans, const struct span *span, enum setting setting)
{
	struct bytes value = setting_text(spans, span, setting);
	enum setting_scope scope = settings[setting].scope;

	if (value.data)
		return text_equals(value, "0") ? TOGGLE_OFF : TOGGLE_ON;
	/* A callback that sends keywords always sends `gathering`. */
	return (scope == SCOPE_PLAY_KEYWORD || scope == SCOPE_TASK_KEYWORD) &&
			       setting_text(spans, span, SETTING_GATHERING).data &&
			       !attribute_of(spans, span->play, "keywords_lost").data
		       ? TOGGLE_OFF
		       : TOGGLE_UNKNOWN;
}

int64_t setting_number(const struct spans *spans, const struct span *span, enum setting setting)
{
	struct bytes value = setting_text(spans, span, setting);

	return value.size ? text_to_number(value) : UNKNOWN;
}

enum origin setting_origin(const struct spans *spans, const struct span *span, const char *option)
{
	char key[32];

	snprintf(key, sizeof(key), "%s_from", option);
	struct bytes name = attribute_of(spans, span->task, key);

	if (!name.data)
		name = attribute_of(spans, span->play, key);
	for (enum origin origin = ORIGIN_DEFAULT; name.data && origin <= ORIGIN_VARIABLE; origin++)
		if (text_equals(name, origin_name(origin)))
			return origin;
	return ORIGIN_UNKNOWN;
}
