/* What `whatif` prints. */
#pragma once

#include "analysis/replay/prediction.h"
#include "output/text/printer.h"

void whatif_write_text(struct printer *printer, const struct report *report,
		       const struct prediction *prediction);
void whatif_write_json(FILE *out, const struct report *report, const struct prediction *prediction);
