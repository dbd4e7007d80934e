/* What the findings about the number of forks share. */
#pragma once

#include "analysis/findings/finder.h"

/* By the replay, and 0 if that is unusable. */
int64_t forks_saving_ns(const struct report *report, int64_t forks);
/* "Set `forks = 8` under `[defaults]` in ansible.cfg", or the same for a place that overrides it.
 */
char *forks_advice(const struct report *report, int64_t forks);
