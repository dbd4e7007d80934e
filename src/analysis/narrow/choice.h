/* Finds the spans that the names of tasks and hosts stand for. */
#pragma once

#include "analysis/narrow/narrowing.h"

/* Sets `shares` to SHARE_ALL for those spans, and for all that is inside them. */
MUST_USE struct error *choose_spans(const struct report *report,
				    const struct narrow_request *request, const char *input_name,
				    enum share *shares);
/* As in: task "a" or "b" on host "c". The caller frees it. */
char *narrow_request_title(const struct narrow_request *request);
