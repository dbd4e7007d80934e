/* Counts the cores that a job can use. */
#pragma once

#include "base/core.h"

/* The CPUs in a process's affinity mask, or UNKNOWN. A `pid` of 0 is the caller. */
int64_t machine_allowed_cpus(pid_t pid);
/* For one started now: its affinity mask, cut down by any cgroup quota. */
int64_t machine_cores(void);
