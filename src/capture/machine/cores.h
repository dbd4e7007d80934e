/* Counts the cores that a job can use. */
#pragma once

#include "base/core.h"

/* For one started now: its affinity mask, cut down by any cgroup quota. */
int64_t machine_cores(void);
