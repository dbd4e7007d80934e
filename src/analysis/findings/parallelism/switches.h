/* Well-known programs that use one core unless they are told otherwise, or have a parallel twin. */
#pragma once

#include "analysis/report.h"

/* The remedy. NULL if there is none, or if it would not help with these arguments. */
const char *switch_of(const struct report *report, struct program program);
