#include "cli/recording.h"

#include "base/bytes.h"
#include "capture/sampling/sampling.h"
#include "cli/terminal.h"
#include "output/text/summary.h"

#define SUMMARY_ROWS 6

struct error *parse_sample_rate(const struct verb *verb, const char *text, int64_t *rate)
{
	*rate = text_to_number(bytes_of(text));
	if (*rate < 1 || *rate > HIGHEST_SAMPLE_RATE)
		return cli_usage_error(verb,
				       "-F takes a whole number of Hz from 1 to %d, not \"%s\"",
				       HIGHEST_SAMPLE_RATE, text);
	return NULL;
}

void print_summary(const struct report *report, const struct destination *destination)
{
	struct printer printer = printer_for(stderr);
	bool is_default = !strcmp(destination->path, DEFAULT_RECORDING);

	printer_end_line(&printer);
	summary_write(&printer, report, (struct summary_options){ .top = SUMMARY_ROWS });
	if (destination_is_there(destination)) {
		printer_end_line(&printer);
		print_paragraph(&printer, STYLE_FAINT, "Saved %s. For more: longpole report%s%s",
				destination->path, is_default ? "" : " ",
				is_default ? "" : destination->path);
	}
}
