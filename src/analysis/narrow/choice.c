#include "analysis/narrow/choice.h"

#include "analysis/nearest.h"
#include "analysis/spans/labels.h"
#include "analysis/spans/names.h"

/* A way to name spans. */
struct criterion {
	const char *noun;
	string_id (*shown_name)(const struct span *span);
	bool (*matches)(const struct report *report, const struct span *span, const char *name,
			enum name_match match);
	const char *advice; /* for an input that has none */
};

static string_id label_of(const struct span *span)
{
	return span->label;
}

static string_id host_of(const struct span *span)
{
	return span->texts[TEXT_HOST];
}

static bool is_on_host(const struct report *report, const struct span *span, const char *name,
		       enum name_match match)
{
	return string_is_called(report, host_of(span), name, match);
}

static const struct criterion by_task = {
	"task", label_of, span_is_called,
	"Tasks come from Ansible, or from `longpole span NAME -- COMMAND`."
};

static const struct criterion by_host = {
	"host", host_of, is_on_host,
	"Hosts come from Ansible, or from `longpole span NAME --host HOST -- COMMAND`."
};

/* The others only hold these, or are parts of them. */
static bool can_be_chosen(const struct report *report, const struct span *span)
{
	return span->kind == SPAN_USER || span->kind == SPAN_TEST ||
	       spans_is_task(report->spans, span);
}

static struct error *refuse(const struct report *report, const struct criterion *criterion,
			    const char *input_name, const char *name)
{
	struct nearest nearest = { &report->strings, name };
	bool is_place = criterion == &by_task && is_known(source_line_from(bytes_of(name)).line);

	for (span_id id = 0; report->spans && id < report->spans->all.count; id++) {
		const struct span *span = spans_at(report->spans, id);

		if (can_be_chosen(report, span))
			nearest_offer(&nearest, is_place && span->texts[TEXT_PATH] != NO_ID
							? span->texts[TEXT_PATH]
							: criterion->shown_name(span));
	}
	if (!nearest.offered.count)
		return error_advise(error_create(ERROR_FORMAT, "%s has no %ss for --%s to select",
						 input_name, criterion->noun, criterion->noun),
				    "%s", criterion->advice);
	return nearest_advise(&nearest, error_create(ERROR_FORMAT, "no %s is called \"%s\"",
						     criterion->noun, name));
}

static bool mark(const struct report *report, const struct criterion *criterion, const char *name,
		 enum name_match match, bool *marks)
{
	bool has_match = false;

	for (span_id id = 0; report->spans && id < report->spans->all.count; id++) {
		const struct span *span = spans_at(report->spans, id);

		if (can_be_chosen(report, span) && criterion->matches(report, span, name, match))
			has_match = marks[id] = true;
	}
	return has_match;
}

static struct error *mark_each(const struct report *report, const struct criterion *criterion,
			       const pattern_list *names, const char *input_name, bool *marks)
{
	vector_for_each(name, names)
		if (!mark(report, criterion, *name, MATCH_LITERAL, marks) &&
		    !mark(report, criterion, *name, MATCH_GLOB, marks))
			return refuse(report, criterion, input_name, *name);
	return NULL;
}

struct error *choose_spans(const struct report *report, const struct narrow_request *request,
			   const char *input_name, enum share *shares)
{
	size_t count = report->spans ? report->spans->all.count : 0;
	AUTO_FREE bool *in_task = xcalloc(count, sizeof(bool));
	AUTO_FREE bool *on_host = xcalloc(count, sizeof(bool));
	struct error *error =
		mark_each(report, &by_task, &request->tasks, input_name, in_task)
			?: mark_each(report, &by_host, &request->hosts, input_name, on_host);
	bool has_choice = false;

	for (span_id id = 0; id < count && !error; id++) {
		span_id parent = spans_at(report->spans, id)->parent;

		in_task[id] |= !request->tasks.count || (parent != NO_ID && in_task[parent]);
		on_host[id] |= !request->hosts.count || (parent != NO_ID && on_host[parent]);
		shares[id] = in_task[id] && on_host[id] ? SHARE_ALL : SHARE_NONE;
		has_choice |= shares[id] == SHARE_ALL;
	}
	if (error || has_choice)
		return error;
	AUTO_FREE char *title = narrow_request_title(request);

	return error_advise(error_create(ERROR_FORMAT, "%s has no %s", input_name, title),
			    "With --task alone, the report shows the hosts that ran it.");
}

static void append_names(struct buffer *title, const char *noun, const pattern_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		buffer_printf(title, "%s%s \"%s\"", !i && title->size ? " on " : "",
			      i ? " or" : noun, names->items[i]);
}

char *narrow_request_title(const struct narrow_request *request)
{
	struct buffer title = { 0 };

	append_names(&title, by_task.noun, &request->tasks);
	append_names(&title, by_host.noun, &request->hosts);
	return buffer_detach(&title);
}
