/* Says why perf_event_open() failed, and what would help. */
#pragma once

#include "counters/counts.h"

/* The highest kernel.perf_event_paranoid at which an ordinary user may count each of these. */
enum paranoid_level {
	PARANOID_CPUS = 0, /* whole CPUs, and so cgroups and the host */
	PARANOID_KERNEL = 1,
	PARANOID_OWN_PROCESSES = 2,
};

/* Above level 2, the kernels of Debian and Ubuntu refuse perf to all but CAP_SYS_ADMIN. */
bool refusal_ignores_perfmon(void);

/* Returns `errnum`. */
int refusal_explain(int errnum, enum paranoid_level level, struct longpole_error *error);
