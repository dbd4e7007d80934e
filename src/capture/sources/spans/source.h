/* The source of spans: the lines that a job sends, and which span each of its processes is in. */
#pragma once

#include "capture/sources/sources.h"

/* It is on whatever --capture says, and a failure is only a gap. */
void spans_source_start(struct sources *sources);
