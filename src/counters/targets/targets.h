/* All the targets of a request, found and opened. */
#pragma once

#include "counters/targets/target.h"

struct targets {
	struct target_context context;
	struct cgroup_list cgroups;
	struct target *items;
	size_t count;
};

/* Those that are skipped are noted in `notes`. Call targets_deinit() either way. */
MUST_USE int targets_init(struct targets *targets, const struct longpole_request *request,
			  struct longpole_counts *notes, struct longpole_error *error);
void targets_deinit(struct targets *targets);
