#include "analysis/spans/names.h"

#include <fnmatch.h>

#include "analysis/spans/labels.h"
#include "base/bytes.h"

static bool is_called(const char *text, const char *name, enum name_match match)
{
	return match == MATCH_GLOB ? !fnmatch(name, text, 0) : !strcmp(name, text);
}

bool string_is_called(const struct report *report, string_id id, const char *name,
		      enum name_match match)
{
	return id != NO_ID && is_called(strings_get(&report->strings, id).data, name, match);
}

/* By any number of its last parts. A glob with no line in it is not meant for paths. */
static bool is_at(const struct report *report, string_id path, const char *name,
		  enum name_match match)
{
	const char *whole = strings_get(&report->strings, path).data;

	if (!whole || !strchr(name, ':'))
		return false;
	name += strncmp(name, "./", 2) ? 0 : 2;
	for (const char *tail = whole; *tail; tail++)
		if ((tail == whole || tail[-1] == '/') && is_called(tail, name, match))
			return true;
	return false;
}

/* A handler, or a task from a trace file, is in no role's span. */
static struct bytes role_of(const struct report *report, const struct span *task)
{
	const struct span *parent = spans_at(report->spans, task->parent);

	if (parent && parent->kind == SPAN_ROLE)
		return strings_get(&report->strings, parent->texts[TEXT_NAME]);
	struct bytes rest = path_from_role(strings_get(&report->strings, task->texts[TEXT_PATH]));

	return text_take_until(&rest, '/');
}

static bool has_title(const struct report *report, const struct span *task, string_id id,
		      const char *name, enum name_match match)
{
	if (id == NO_ID || string_is_called(report, id, name, match))
		return id != NO_ID;
	const char *title = strings_get(&report->strings, id).data;
	const char *host = strings_get(&report->strings, task->texts[TEXT_HOST]).data;
	struct bytes role = strstr(name, " : ") ? role_of(report, task) : bytes_of("");
	AUTO_FREE char *in_role = role.size ? xasprintf("%.*s : %s", BYTES(role), title) : NULL;

	if (in_role && is_called(in_role, name, match))
		return true;
	if (match == MATCH_GLOB || !host || !text_starts_with(bytes_of(name), title))
		return false;
	AUTO_FREE char *as_step = xasprintf("%s on %s", title, host);
	AUTO_FREE char *as_row = xasprintf("%s (%s)", title, host);

	return !strcmp(name, as_step) || !strcmp(name, as_row);
}

/* "a/b.py::C::test[1]" also goes by its file or class, and by any end, with or without "[1]". */
static bool is_test_called(const char *id, const char *name, enum name_match match)
{
	size_t size = strlen(name);

	for (const char *tail = id; tail; tail = strpbrk(tail, ":/[")) {
		if (tail > id && *tail == '[')
			break;
		tail += strspn(tail, ":/");
		if (is_called(tail, name, match) ||
		    (!strncmp(tail, name, size) && (tail[size] == '[' || tail[size] == ':')))
			return true;
		if (*tail == '[')
			break;
	}
	return false;
}

bool span_is_called(const struct report *report, const struct span *span, const char *name,
		    enum name_match match)
{
	if (span->kind == SPAN_TEST && span->texts[TEXT_NAME] != NO_ID)
		return is_test_called(strings_get(&report->strings, span->texts[TEXT_NAME]).data,
				      name, match);
	if (!spans_is_task(report->spans, span))
		return has_title(report, span, span->texts[TEXT_NAME], name, match) ||
		       string_is_called(report, span->texts[TEXT_TEMPLATE], name, match);
	const struct group *group =
		&report->groups->by[BY_TASK].items[groups_index_of(report->groups, span)];
	const string_id titles[] = { span->texts[TEXT_NAME], span->texts[TEXT_TEMPLATE],
				     span->label, group->label };

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (has_title(report, span, titles[i], name, match))
			return true;
	return is_at(report, span->texts[TEXT_PATH], name, match) ||
	       is_at(report, span->source, name, match);
}
