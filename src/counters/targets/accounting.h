/* The kernel's own accounting, which it keeps in any case, for when perf may not be used. */
#pragma once

#include <sys/resource.h>

#include "counters/events/names.h"
#include "counters/targets/cgroups.h"

enum accounting_field {
	ACCOUNTING_CPU_NS,
	ACCOUNTING_FAULTS,
	ACCOUNTING_MINOR_FAULTS,
	ACCOUNTING_MAJOR_FAULTS,
	ACCOUNTING_SWITCHES,
	ACCOUNTING_FIELD_COUNT,
	NO_ACCOUNTING_FIELD = ACCOUNTING_FIELD_COUNT
};

/* Running totals. Any may be UNKNOWN. */
struct accounting {
	int64_t of[ACCOUNTING_FIELD_COUNT];
};

/* The one that can stand in for an event. */
enum accounting_field accounting_field_for(struct event_code code);

struct accounting accounting_with(int64_t cpu_ns, int64_t faults, int64_t major_faults,
				  int64_t switches);
#define ACCOUNTING_UNKNOWN accounting_with(UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN)

/* That of a live process is in tree_accounting.h. */
struct accounting accounting_from_rusage(const struct rusage *usage);
struct accounting accounting_of_cgroup(const struct cgroup_mounts *mounts,
				       const struct cgroup *cgroup);
struct accounting accounting_of_host(void);
