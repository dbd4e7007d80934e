/* The names by which a user may call a span. */
#pragma once

#include "analysis/report.h"

enum name_match {
	MATCH_LITERAL,
	MATCH_GLOB
};

/*
 * Every span has its name and its template. A task also has its label, any of those after
 * "ROLE : ", and the end of its path. A literal name may go on with the host, as reports show it.
 */
bool span_is_called(const struct report *report, const struct span *span, const char *name,
		    enum name_match match);
/* `id` may be NO_ID. */
bool string_is_called(const struct report *report, string_id id, const char *name,
		      enum name_match match);
