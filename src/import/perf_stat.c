/* Imports the text of `perf stat`. */
#include <errno.h>

#include "base/encoding.h"
#include "counters/perf_stat/text.h"
#include "import/importer.h"
#include "perf/count_events.h"

#define SIZE_LIMIT_MIB 64
#define BYTES_TO_SHOW_TEXT 64

/* Any text may be: the job's own output can come first, and at any length. */
static bool is_text(struct bytes start)
{
	return text_is_utf16(start) ||
	       !memchr(start.data, '\0', (size_t)min64((int64_t)start.size, BYTES_TO_SHOW_TEXT));
}

static struct error *read_text(struct input *input, struct source **result)
{
	const size_t limit = (size_t)SIZE_LIMIT_MIB << 20;
	struct longpole_counts *counts;
	struct longpole_error cause;
	struct bytes text;
	struct error *error = input_peek(input, limit + 1, &text);

	if (error)
		return error;
	if (text.size > limit)
		return error_advise(
			error_create(ERROR_UNSUPPORTED,
				     "%s is not a longpole recording or a perf.data, and is over "
				     "the limit of %d MiB for perf stat's text",
				     input_name(input), SIZE_LIMIT_MIB),
			"if it is perf stat's, split it with split -C %dM", SIZE_LIMIT_MIB);
	int status = stat_text_parse(text, &counts, &cause);

	if (status && status != ENODATA)
		return error_from_library(status, &cause, input_name(input));
	*result = status ? NULL : count_source_create(counts, "perf-stat");
	return NULL;
}

static struct error *create(struct input *input, struct source **result)
{
	struct error *error = read_text(input, result);

	input_destroy(input);
	return error;
}

const struct importer perf_stat_importer = {
	.name = "perf stat's counts",
	.is_text = true,
	.recognises = is_text,
	.create = create,
};
