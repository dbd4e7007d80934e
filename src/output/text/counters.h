/* Counted events as a table for people, and as lines in the column order of `perf stat -x`. */
#pragma once

#include "analysis/report.h"
#include "output/text/printer.h"

/* A block for each target and interval. `shows_times` names each interval's end. */
void counters_write_table(struct printer *printer, const struct report *report,
			  const counter_list *counters, bool shows_times);
/* Only whether each event can be counted. */
void counters_write_states(struct printer *printer, const struct report *report);

struct separated_layout {
	const char *separator;
	bool has_time;
	bool has_scope;
};

void counters_write_separated(FILE *out, const struct report *report,
			      struct separated_layout layout);

/* What the table and the separated lines say alike. */

/* "not counted" */
const char *counter_state_words(enum count_state state);
/* One of a counter's strings; empty for NO_ID. */
struct bytes counter_text(const struct report *report, string_id id);
/* As perf does, it says so if only the user's part could be counted. */
void counter_append_event(struct buffer *out, const struct report *report,
			  const struct counter *counter);
bool counter_is_time(const struct report *report, const struct counter *counter);
