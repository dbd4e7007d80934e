/*
 * Speaks, from inside a job, to every recorder that is an ancestor of this process. It never blocks
 * and never fails: outside a recording, nothing happens.
 */
#pragma once

#include "capture/sources/proc/procfs.h"

/* Says that the start-up of our parent is over. */
void announce_parent_booted(void);

struct span_audience {
	pid_list recorders;
	int64_t lost; /* lines that did not get through since the last that did */
};

void span_audience_init(struct span_audience *audience);
void span_audience_deinit(struct span_audience *audience);

/* Sends a line of the span protocol. The time and the line feed are added here. */
void announce_span(struct span_audience *audience, const char *line);
