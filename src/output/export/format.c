#include "output/export/format.h"

#define LIST_FORMAT(name) &(name),
const struct export_format *const export_formats[] = { EXPORT_FORMATS(LIST_FORMAT) NULL };

int64_t export_start_unix_ns(const struct report *report, warning_sink *warn)
{
	if (is_known(report->job.start_unix_ns))
		return report->job.start_unix_ns;
	warn(error_create(ERROR_FORMAT,
			  "the input does not say when it began, so it is dated to end now"));
	return max64(clock_ns(CLOCK_REALTIME) - known_or(report->job.wall_ns, 0), 0);
}
