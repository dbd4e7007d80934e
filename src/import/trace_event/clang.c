#include "import/trace_event/clang.h"

#include "base/encoding.h"

struct activity {
	struct bytes name;
	enum slice_role role;
	bool names_code;
};

#define ACTIVITY(name, ...)                             \
	{                                               \
		{ name, sizeof(name) - 1 }, __VA_ARGS__ \
	}

static const struct activity activities[] = {
	ACTIVITY("ExecuteCompiler", ROLE_UNIT),
	ACTIVITY("Frontend", ROLE_FRONT_END),
	ACTIVITY("Backend", ROLE_BACK_END),
	ACTIVITY("Source", ROLE_HEADER, true),
	ACTIVITY("InstantiateClass", ROLE_TEMPLATE, true),
	ACTIVITY("InstantiateFunction", ROLE_TEMPLATE, true),
	ACTIVITY("OptFunction", ROLE_FUNCTION, true),
	ACTIVITY("ParseClass", ROLE_NONE, true),
	ACTIVITY("ParseTemplate", ROLE_NONE, true),
	ACTIVITY("ParseFunctionDefinition", ROLE_NONE, true),
	ACTIVITY("ParseDeclarationOrFunctionDefinition", ROLE_NONE, true),
	ACTIVITY("CodeGen Function", ROLE_NONE, true),
	ACTIVITY("OptModule", ROLE_NONE, true),
	ACTIVITY("RunPass", ROLE_NONE, true),
};

static struct activity activity_named(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(activities); i++)
		if (name.size == activities[i].name.size && text_same(name, activities[i].name))
			return activities[i];
	return (struct activity){ name, ROLE_NONE };
}

enum slice_role clang_role_of(struct bytes name)
{
	return activity_named(name).role;
}

bool clang_names_code(struct bytes name)
{
	return activity_named(name).names_code;
}

bool clang_is_async_header(const struct trace_event *event)
{
	return text_equals(trace_field(event, FIELD_CATEGORY), "Source") &&
	       clang_role_of(trace_field(event, FIELD_NAME)) == ROLE_HEADER;
}

bool clang_trace_may_start(struct bytes start)
{
	AUTO(decoded_deinit) struct decoded decoded;

	if (text_decode(start, &decoded) || !text_contains(decoded.text, "\"traceEvents\""))
		return false;
	for (struct bytes rest = decoded.text; rest.size;) {
		struct activity activity = activity_named(text_take_until(&rest, '"'));

		if (activity.role || activity.names_code)
			return true;
	}
	return false;
}

struct bytes clang_unit_name(struct bytes path)
{
	path = text_without_suffix(text_without_suffix(path, ".gz"), ".zst");
	return text_without_suffix(path, ".json");
}
