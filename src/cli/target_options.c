#include "cli/target_options.h"

#include <limits.h>

#include "base/text.h"
#include "capture/sampling/sampling.h"

void name_list_deinit(name_list *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_deinit(names);
}

struct error *parse_pids(const struct verb *verb, const char *text, pid_list *pids)
{
	size_t before = pids->count;

	/* pgrep and pidof part them with line feeds and spaces. */
	for (const char *rest = text; *(rest += strspn(rest, ", \t\n"));) {
		struct bytes word = { rest, strcspn(rest, ", \t\n") };
		int64_t pid = text_to_number(word);

		if (pid < 1 || pid > INT_MAX)
			return cli_usage_error(verb, "-p takes pids, and \"%.*s\" is not one",
					       BYTES(word));
		vector_push(pids, (pid_t)pid);
		rest += word.size;
	}
	return pids->count > before ? NULL : cli_usage_error(verb, "-p needs a pid");
}

struct error *parse_cgroups(const struct verb *verb, const char *text, name_list *cgroups)
{
	struct bytes rest = bytes_of(text);

	do {
		struct bytes name = text_take_until(&rest, ',');

		if (!name.size)
			return cli_usage_error(verb, "-G \"%s\" has an empty name; the root is /",
					       text);
		vector_push(cgroups, xasprintf("%.*s", BYTES(name)));
	} while (rest.size);
	return NULL;
}

struct error *parse_time(const char *flag, const char *text, int64_t *result)
{
	*result = parse_duration(bytes_of(text));
	if (*result >= MILLISECOND)
		return NULL;
	return error_advise(
		error_create(ERROR_USAGE, "%s takes a duration of 1 ms or more, not \"%s\"", flag,
			     text),
		"Give a number with ms, s, m, h or d, as in 1.5s. A bare number is seconds.");
}

struct error *parse_sample_rate(const struct verb *verb, const char *text, int64_t *rate)
{
	*rate = text_to_number(bytes_of(text));
	if (*rate < 1 || *rate > HIGHEST_SAMPLE_RATE)
		return cli_usage_error(verb,
				       "-F takes a whole number of Hz from 1 to %d, not \"%s\"",
				       HIGHEST_SAMPLE_RATE, text);
	return NULL;
}
