/* Parses the text of /proc/PID/maps. */
#pragma once

#include "base/core.h"

struct maps_line {
	uint64_t start, end, offset;
	uint64_t device; /* as in perf's records: the minor number is the upper half */
	uint64_t inode;
	bool is_executable;
	struct bytes path; /* empty for anonymous memory */
};

/* False at the end. It passes over a line that is malformed. */
bool proc_maps_take(struct bytes *maps, struct maps_line *line);
