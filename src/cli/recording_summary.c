#include "cli/recording_summary.h"

#include "cli/terminal.h"
#include "output/text/summary.h"

#define SUMMARY_ROWS 6

void recording_summary_print(const struct report *report, const struct destination *destination)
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
