/* Turns pids, cgroups or the whole host into what perf_event_open() takes. */
#pragma once

#include "base/containers/map.h"
#include "capture/attach/scope.h"
#include "perf/rings.h"

typedef VECTOR(struct perf_target) target_list;

struct attach_targets {
	target_list all;
	struct map is_listed; /* by tid */
	size_t limit;
	int64_t skipped_count; /* that were over the limit */
};

/* Call attach_targets_deinit() either way. */
MUST_USE struct error *attach_targets_init(struct attach_targets *targets,
					   const struct attach_scope *scope);
void attach_targets_deinit(struct attach_targets *targets);

/* As many as take a third of our descriptors. The rest are for counters and binaries. */
size_t attach_affordable_targets(void);

/* Whether the scope's processes have started a thread since they were listed. */
bool attach_targets_have_grown(const struct attach_targets *targets,
			       const struct attach_scope *scope);
