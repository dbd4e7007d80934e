/* How many cores the job was using, or asking for. */
#pragma once

#include "analysis/findings/finder.h"

/* Up to this many runnable threads are one line of work, with its helpers. */
#define SERIAL_LOAD 1.35

/* Whether the job had several cores, and it is known when they were idle. */
bool load_can_be_spread(const struct report *report);
/* The average number of threads that were running or queued. */
double load_between(const struct report *report, int64_t start_ns, int64_t end_ns);
/* What work on one core would gain from using `cores`. */
int64_t load_spread_saving_ns(int64_t work_ns, int64_t cores);

/* About one core was in use, and nothing else was ready for another. */
bool interval_is_serial(const struct interval *interval);

/* `lead` and the hottest function of a label or a command; or else empty. The caller frees it. */
char *describe_hot_spot(const struct report *report, const char *lead, string_id name);
