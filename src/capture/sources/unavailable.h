/* Says what a recording lacks for each source that is off or has failed. */
#pragma once

#include "capture/sources/sources.h"

void unavailable_add_gaps(const struct sources *sources, struct event_queue *gaps);
