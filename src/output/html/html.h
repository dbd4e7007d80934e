/* The report as one HTML page that needs nothing else. The page's own code is in web/. */
#pragma once

#include "analysis/report.h"

void html_append_report(struct buffer *out, const struct report *report);
