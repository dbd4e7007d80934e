/* Estimates a count from counters that the kernel may have had to take turns with. */
#pragma once

#include "base/core.h"

/* As read() gives it with PERF_FORMAT_TOTAL_TIME_ENABLED and _RUNNING. */
struct reading {
	int64_t value;
	int64_t enabled_ns;
	int64_t running_ns;
};

/* The sum over an event's sites, which are threads or CPUs. Zeroed at first. */
struct estimate {
	struct reading site; /* the one that is being added */
	int64_t scaled;
	int64_t enabled_ns;
	int64_t running_ns;
	int64_t seen_ns; /* the enabled time of the sites where it ran at all */
};

/* A thread on a hybrid CPU has a counter for each kind of core, and they share its time. */
static inline void estimate_add(struct estimate *estimate, struct reading before,
				struct reading after)
{
	struct reading *site = &estimate->site;

	site->value = add_known(site->value, max64(after.value - before.value, 0));
	site->running_ns += max64(after.running_ns - before.running_ns, 0);
	site->enabled_ns = max64(site->enabled_ns, after.enabled_ns - before.enabled_ns);
}

/* Each site is scaled by itself, since a busy one may have had fewer turns than an idle one. */
static inline void estimate_end_site(struct estimate *estimate)
{
	struct reading site = estimate->site;
	int64_t enabled_ns = max64(site.enabled_ns, site.running_ns);

	estimate->scaled =
		add_known(estimate->scaled, scale64(site.value, enabled_ns, site.running_ns));
	estimate->enabled_ns += enabled_ns;
	estimate->running_ns += site.running_ns;
	estimate->seen_ns += site.running_ns ? enabled_ns : 0;
	estimate->site = (struct reading){ 0 };
}

/* UNKNOWN if it never ran. Sites where it got no turn are taken to be like the rest. */
static inline int64_t estimate_value(const struct estimate *estimate)
{
	return estimate->running_ns
		       ? scale64(estimate->scaled, estimate->enabled_ns, estimate->seen_ns)
		       : UNKNOWN;
}
