/* What the table of counters and the lines of `stat -x` say alike. */
#pragma once

#include "analysis/report.h"

/* "not counted" */
const char *counter_state_words(enum count_state state);
/* One of a counter's strings; empty for NO_ID. */
struct bytes counter_text(const struct report *report, string_id id);
/* As perf does, it says so if only the user's part could be counted. */
void counter_append_event(struct buffer *out, const struct report *report,
			  const struct counter *counter);
bool counter_is_time(const struct report *report, const struct counter *counter);
