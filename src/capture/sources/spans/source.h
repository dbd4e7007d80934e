/* The source of spans: the lines that a job sends, and which span each of its processes is in. */
#pragma once

#include "capture/sources/sources.h"
#include "capture/sources/spans/line.h"

/* It is on whatever --capture says, and a failure is only a gap. */
void spans_source_start(struct sources *sources);

/* Tracks a line now, as if `sender` had sent it. It must not be about a remote command. */
void spans_source_apply(struct sources *sources, struct tracked *sender,
			const struct span_line *line, struct bytes attributes);
