/* What the kernel counts in any case, for when perf may not be used. */
#pragma once

#include <sys/resource.h>

#include "counters/events/names.h"
#include "counters/targets/cgroups.h"

enum account {
	ACCOUNT_CPU_NS,
	ACCOUNT_FAULTS,
	ACCOUNT_MINOR_FAULTS,
	ACCOUNT_MAJOR_FAULTS,
	ACCOUNT_SWITCHES,
	ACCOUNT_COUNT,
	NO_ACCOUNT = ACCOUNT_COUNT
};

/* Running totals. Any may be UNKNOWN. */
struct accounts {
	int64_t of[ACCOUNT_COUNT];
};

/* The one that can stand in for an event. */
enum account account_for(struct event_code code);

struct accounts accounts_with(int64_t cpu_ns, int64_t faults, int64_t major_faults,
			      int64_t switches);
#define ACCOUNTS_UNKNOWN accounts_with(UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN)

/* Those of a live process are in lineage.h. */
struct accounts accounts_from_rusage(const struct rusage *usage);
struct accounts accounts_of_cgroup(const struct cgroup_mounts *mounts, const struct cgroup *cgroup);
struct accounts accounts_of_host(void);
