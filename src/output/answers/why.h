/* What `why` prints. */
#pragma once

#include "analysis/steps/chain.h"
#include "output/text/printer.h"

struct why {
	step_id step;
	int64_t match_count; /* of the steps that had its name */
	chain chain;
	struct remote_share remote;
};

void why_write_text(struct printer *printer, const struct report *report, const struct why *why);
void why_write_json(FILE *out, const struct report *report, const struct why *why);
