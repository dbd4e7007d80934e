/* Measures what a page fault after a fork costs on this machine. */
#pragma once

#include "base/core.h"

struct user;

/* What a write to a page costs after a fork. Both are UNKNOWN if they could not be measured. */
struct fault_costs {
	int64_t parent_ns; /* once the child is gone, so that nothing is copied */
	int64_t child_ns;  /* while the page is still shared */
	bool is_cached;
};
#define FAULT_COSTS_UNKNOWN ((struct fault_costs){ UNKNOWN, UNKNOWN })

/* Measures them, which takes a few milliseconds and forks, unless this kernel's are cached. */
struct fault_costs fault_costs_get(const struct user *job_user);
/* Once the job has ended, since the cache may be in its tree. */
void fault_costs_save(struct fault_costs costs, const struct user *job_user);
