/* What the machine had to give while the job ran, and the limits of cgroups that held it back. */
#pragma once

#include "analysis/process/account.h"
#include "base/containers/keyed_vector.h"

struct cpu_quota {
	string_id cgroup; /* may be NO_ID */
	struct quota_figures figures;
};

struct memory_limit {
	string_id cgroup; /* may be NO_ID */
	struct memory_limit_figures figures;
};

/* Each part is its latest reading. */
struct machine {
	struct machine_figures figures; /* all UNKNOWN if there was none */
	int64_t page_bytes;
	KEYED_VECTOR(struct cpu_quota) quotas;
	KEYED_VECTOR(struct memory_limit) memory_limits;

	/* These are set by machine_finish(), and may be UNKNOWN. */
	const struct cpu_quota *tightest; /* the one that held the job longest, or NULL */
	int64_t throttled_ns;		  /* the wall time for which it did */
	int64_t other_cpu_ns; /* of the CPUs that the job could use, what went to other work */
};

/* `start` is the EVENT_JOB_START. */
void machine_init(struct machine *machine, const struct event *start);
void machine_deinit(struct machine *machine);

/* Ignores events of other kinds. */
void machine_add(struct machine *machine, struct strings *strings, const struct event *event);
void machine_finish(struct machine *machine, struct totals totals, int64_t wall_ns);
