/* Records, for a time, who ran and who waited among some guests. It does nothing to them. */
#pragma once

#include "capture/destination/destination.h"
#include "capture/vms/guests.h"

struct watch_options {
	int64_t duration_ns;
	bool may_watch_whole_cpus; /* false if the user named the processes to watch */
};

/* It ends early, and whole, on SIGINT, SIGTERM or SIGHUP, or when all the guests have. */
MUST_USE struct error *guest_watch(const guest_list *guests, struct watch_options options,
				   const struct destination *destination);
