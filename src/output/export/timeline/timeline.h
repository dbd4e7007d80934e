/* The three trace formats, which docs/reference/export.md describes. */
#pragma once

#include <stdio.h>

#include "analysis/report.h"

void trace_events_write(FILE *out, const struct report *report);
void perfetto_write(FILE *out, const struct report *report);
void otlp_write(FILE *out, const struct report *report, int64_t start_unix_ns);

/* Whether it is a W3C traceparent. otlp_write() ignores one that is not. */
bool otlp_is_trace_parent(struct bytes text);
