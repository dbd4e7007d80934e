/* The facts about this machine that a recording needs in order to be read on another. */
#pragma once

#include "model/event.h"

struct user;

/* The cores that a job started now can use: its affinity mask, cut down by any cgroup quota. */
int64_t machine_cores(void);

/* The first and last events of a recording that this process makes. An UNKNOWN origin is now. */
struct event machine_start_event(int64_t origin_ns);
struct event machine_end_event(int64_t time);

/* What a write to a page costs after a fork. Both are UNKNOWN if they could not be measured. */
struct fault_costs {
	int64_t parent_ns; /* once the child is gone, so that nothing is copied */
	int64_t child_ns;  /* while the page is still shared */
	bool is_cached;
};

/* Measures them, which takes a few milliseconds and forks, unless this kernel's are cached. */
struct fault_costs machine_fault_costs(const struct user *job_user);
/* Once the job has ended, since the cache may be in its tree. */
void machine_cache_fault_costs(struct fault_costs costs, const struct user *job_user);
