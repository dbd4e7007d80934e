/* What processes asked of the kernel. Only those that lived long enough to be read have an entry.
 */
#pragma once

#include "analysis/process/tree.h"

/* Any number may be UNKNOWN. */
struct process_resources {
	process_id process;
	string_id thread_pool; /* the library that runs its threads, or NO_ID */
	/* Counts are the greatest that were read, and the rest the latest. */
	struct resource_figures figures;
	struct io_figures io;
	int64_t peak_footprint_bytes; /* resident or swapped out */
};

/* Zeroed at first. */
struct resources {
	VECTOR(struct process_resources) all;
	struct paged_map index_by_process;
	int64_t rss_bytes; /* of those that are alive */
	int64_t peak_rss_bytes;
	int64_t peak_ns; /* when that was */
};

void resources_deinit(struct resources *resources);

/* Ignores events of other kinds. `thread` is what tree_add() returned. */
void resources_add(struct resources *resources, struct tree *tree, const struct event *event,
		   thread_id thread);
/* After account(). The peak is UNKNOWN from then on, unless the job `was_scanned`. */
void resources_finish(struct resources *resources, const struct tree *tree, bool was_scanned);

/* For a process with no entry, one of which nothing is known. */
struct process_resources resources_of(const struct resources *resources, process_id process);
