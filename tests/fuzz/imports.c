/* The formats of other tools. A target keeps to its own, so that its time is spent there. */
#include "fuzz.h"

#include "base/bytes.h"
#include "import/acrn/acrn.h"
#include "import/detect.h"

void fuzz_perf_data(struct bytes input)
{
	if (perf_data_importer.recognises(input))
		report_on_file(scratch_with(input));
}

void fuzz_perf_stat(struct bytes input)
{
	if (perf_stat_importer.recognises(input))
		report_on_file(scratch_with(input));
}

void fuzz_trace(struct bytes input)
{
	/* The second is gzip, and the third zstd. */
	if (trace_event_importer.recognises(input) || text_starts_with(input, "\x1f") ||
	    text_starts_with(input, "("))
		report_on_file(scratch_with(input));
}

static void ignore_file(void *context, int fd, const char *name)
{
}

void fuzz_time_traces(struct bytes input)
{
	char *path = (char *)scratch_with(input);
	struct source *source = NULL;

	/* Two names for it, so that it is a build of two units. */
	AUTO_FREE char *again = xasprintf("/%s", path);

	error_destroy(source_open_several((char *[]){ path, again }, 2,
					  &(struct open_options){ .watch = ignore_file }, &source));
	if (source)
		report_on(source);
}

void fuzz_ninja_log(struct bytes input)
{
	if (ninja_log_importer.recognises(input))
		report_on_file(scratch_with(input));
}

void fuzz_acrn(struct bytes input)
{
	const char *path = scratch_with(input);
	struct source *source = acrn_create_from_path(path);

	/* The other way in is that of a file which nobody has called a trace. */
	source->wants_only_totals = input.size / 32 % 2;
	report_on(source);
	if (input.size % 32)
		report_on_file(path);
}
