/* The first and last events of a recording that this process makes, with the machine's facts. */
#pragma once

#include "model/event.h"

/* An UNKNOWN origin is now. */
struct event job_start_event(int64_t origin_ns);
struct event job_end_event(int64_t time);
