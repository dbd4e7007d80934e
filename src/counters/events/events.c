#include "counters/events/events.h"

#include <errno.h>
#include <stdio.h>

#include "counters/events/model_names.h"

#define MODIFIERS "ukhGHIpDe"

static bool has(struct bytes letters, char letter)
{
	return letters.size && memchr(letters.data, letter, letters.size);
}

static bool are_modifiers(struct bytes letters)
{
	return text_count_leading(letters, MODIFIERS) == letters.size;
}

/* As in perf, to name a level is to leave out those that are not named. */
static void apply_modifiers(struct event_spec *spec, struct bytes letters)
{
	struct perf_event_attr *attr = &spec->attr;

	if (has(letters, 'u') || has(letters, 'k') || has(letters, 'h')) {
		attr->exclude_user = !has(letters, 'u');
		attr->exclude_kernel = !has(letters, 'k');
		attr->exclude_hv = !has(letters, 'h');
		spec->names_levels = true;
	}
	if (has(letters, 'G') || has(letters, 'H')) {
		attr->exclude_guest = !has(letters, 'G');
		attr->exclude_host = !has(letters, 'H');
	}
	attr->exclude_idle |= has(letters, 'I');
	attr->pinned |= has(letters, 'D') && !spec->joins_previous;
	attr->exclusive |= has(letters, 'e') && !spec->joins_previous;
	for (size_t i = 0; i < letters.size; i++)
		attr->precise_ip += letters.data[i] == 'p' && attr->precise_ip < 3;
}

static int refuse_name(struct longpole_error *error, struct bytes name)
{
	const char *suggestion = name_suggestion(name);

	fail(error, EINVAL, "there is no event \"%.*s\"", BYTES(name));
	if (suggestion)
		return advise(error, EINVAL, "Did you mean %s?", suggestion);
	return advise(error, EINVAL, "`longpole stat --list` shows the events here.%s",
		      model_names_are_available() ? "" : " Those of a CPU model need libpfm4.");
}

/* libpfm has modifiers of its own, and unit masks that look like ours, so it has the first say. */
static int encode_model_name(struct event_spec *spec, struct longpole_error *error)
{
	char name[EVENT_NAME_LIMIT];
	char *colon = strrchr(strcpy(name, spec->text), ':'); /* NOLINT: the sizes are the same */

	spec->is_model_name = true;
	if (model_name_encode(name, &spec->attr)) {
		spec->names_levels = spec->attr.exclude_user || spec->attr.exclude_kernel;
		return 0;
	}
	if (colon && are_modifiers(bytes_of(colon + 1))) {
		*colon = '\0';
		if (model_name_encode(name, &spec->attr)) {
			apply_modifiers(spec, bytes_of(colon + 1));
			return 0;
		}
	}
	return refuse_name(error, bytes_of(name));
}

static int encode(struct event_spec *spec, const char *devices, struct longpole_error *error)
{
	struct bytes rest = bytes_of(spec->text);
	struct event_code code = { .type = PERF_TYPE_RAW };

	spec->names_pmu = has(rest, '/');
	struct bytes name = text_take_until(&rest, spec->names_pmu ? '/' : ':');

	if (spec->names_pmu) {
		if (!has(rest, '/') || rest.data[0] == '/')
			return fail(error, EINVAL, "the event \"%s\" is not of the form PMU/TERMS/",
				    spec->text);
		int result = pmu_encode(devices, name, text_take_until(&rest, '/'), &spec->pmu,
					&spec->attr, error);

		if (result)
			return result;
	} else if (name_to_code(name, &code) ||
		   (text_starts_with(name, "r") &&
		    text_to_hex(text_after(name, text_starts_with(name, "r0x") ? 3 : 1),
				&code.config))) {
		spec->attr.type = code.type;
		spec->attr.config = code.config;
	} else {
		return encode_model_name(spec, error);
	}
	if (!are_modifiers(rest))
		return advise(error,
			      fail(error, EINVAL,
				   "the event \"%s\" has a modifier that is not known", spec->text),
			      "Modifiers are any of the letters " MODIFIERS ".");
	apply_modifiers(spec, rest);
	return 0;
}

/* Up to the next comma that is outside braces and outside a PMU's terms. */
static struct bytes take_entry(struct bytes *text)
{
	bool in_group = false, in_terms = false;
	struct bytes entry = { text->data, 0 };

	for (; entry.size < text->size; entry.size++) {
		char character = text->data[entry.size];

		if (character == ',' && !in_group && !in_terms)
			break;
		in_terms ^= character == '/';
		in_group = character == '{' || (in_group && character != '}');
	}
	*text = text_after(*text, entry.size + (entry.size < text->size));
	return text_trim(entry, " \t\r\n");
}

/* What a group's modifiers must be set off with, to be added to one of its members. */
static const char *joint_after(struct bytes event, struct bytes modifiers)
{
	const char *colon = memrchr(event.data, ':', event.size);

	if (!modifiers.size || has(event, '/') ||
	    (colon && are_modifiers(text_after(event, (size_t)(colon + 1 - event.data)))))
		return "";
	return ":";
}

/* A lone event is a group of one. */
static int add_group(struct event_list *list, struct bytes members, struct bytes modifiers,
		     const char *devices, struct longpole_error *error)
{
	size_t first = list->count;

	do {
		struct bytes event = take_entry(&members);

		if (!event.size)
			return fail(error, EINVAL, "the list of events has an empty entry");
		if (list->count == MOST_EVENTS ||
		    event.size + modifiers.size + 1 >= EVENT_NAME_LIMIT)
			return fail(error, EINVAL,
				    "there may be %d events, each of under %d characters",
				    MOST_EVENTS, EVENT_NAME_LIMIT - 1);
		if (!array_grow(&list->specs, list->count, sizeof(*list->specs)))
			return fail_for_memory(error);
		struct event_spec *spec = &list->specs[list->count];

		*spec = (struct event_spec){ .is_grouped = members.size || list->count > first,
					     .joins_previous = list->count > first };
		list->count++;
		snprintf(spec->text, sizeof(spec->text), "%.*s%s%.*s", BYTES(event),
			 joint_after(event, modifiers), BYTES(modifiers));
		int result = encode(spec, devices, error);

		if (result)
			return result;
	} while (members.size);
	return 0;
}

/*
 * A model's code means something else on the other kinds of core. libpfm gives the type of the PMU
 * if it knows it, and else PERF_TYPE_RAW, which on Intel's CPUs is that of the big cores.
 */
static int confine_model_name(const struct event_list *list, struct event_spec *spec,
			      const char *devices, struct longpole_error *error)
{
	for (int i = 0; i < list->core_type_count; i++) {
		if (list->core_types[i].type == spec->attr.type) {
			spec->pmu = list->core_types[i];
			spec->names_pmu = true;
			return 0;
		}
	}
	if (!list->core_type_count || spec->attr.type != PERF_TYPE_RAW)
		return 0;
	fail(error, EINVAL, "libpfm does not say which kind of core \"%s\" is for", spec->text);
	return advise(error, EINVAL, "Write it as PMU/config=%#llx/, with a PMU from %s.",
		      (unsigned long long)spec->attr.config, devices);
}

static int fit_to_cores(struct event_list *list, const char *devices, struct longpole_error *error)
{
	bool uses_cores = false;
	int result = 0;

	for (size_t i = 0; i < list->count; i++)
		uses_cores |=
			pmu_is_for_any_core(&list->specs[i].attr) || list->specs[i].is_model_name;
	if (uses_cores)
		list->core_type_count = pmu_find_core_types(devices, list->core_types);
	for (size_t i = 0; i < list->count && !result; i++)
		if (list->specs[i].is_model_name)
			result = confine_model_name(list, &list->specs[i], devices, error);
	return result;
}

int event_list_init(struct event_list *list, const char *text, const char *devices,
		    struct longpole_error *error)
{
	struct bytes rest = bytes_of(text ?: DEFAULT_EVENTS);

	*list = (struct event_list){ 0 };
	do {
		struct bytes entry = take_entry(&rest), modifiers = bytes_of("");

		if (text_starts_with(entry, "{")) {
			modifiers = text_after(entry, 1);
			struct bytes members = text_take_until(&modifiers, '}');

			if (!has(entry, '}') || has(members, '{') ||
			    text_take_until(&modifiers, ':').size)
				return fail(error, EINVAL,
					    "the group \"%.*s\" is not of the form "
					    "{EVENT,...}:MODIFIERS",
					    BYTES(entry));
			entry = members;
		}
		int result = add_group(list, entry, modifiers, devices, error);

		if (result)
			return result;
	} while (rest.size);
	return fit_to_cores(list, devices, error);
}

void event_list_deinit(struct event_list *list)
{
	free(list->specs);
	list->specs = NULL;
	list->count = 0;
}
