/* The formats of other tools. A target keeps to its own, so that its time is spent there. */
#include "fuzz.h"

#include "base/bytes.h"
#include "import/acrn/acrn.h"
#include "import/importer.h"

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
