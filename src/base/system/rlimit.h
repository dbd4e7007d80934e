/* Raises a soft resource limit. */
#pragma once

#include <sys/resource.h>

/* As far as the hard limit allows. Fork any command first, so that it keeps the one that we got. */
static inline void rlimit_raise(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}
