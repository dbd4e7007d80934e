/* What the verbs that read files do for ACRN's traces in particular. */
#pragma once

#include "cli/reading.h"

/* `flag` is for messages. */
MUST_USE struct error *acrn_apply_frequency(struct read_options *reading, const char *flag,
					    const char *megahertz);

/* Nothing in a trace marks a loss, and a CSV has no place for one, so each is a warning. */
void acrn_warn_of_gaps(const char *path, const struct report *report);

/* An error unless the report is of a trace. */
MUST_USE struct error *acrn_expect_trace(const struct report *report);
/* It warns of the time for which that layout has no row. */
MUST_USE struct error *acrn_export_usage(FILE *out, const struct report *report);
