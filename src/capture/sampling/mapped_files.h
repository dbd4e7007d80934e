/*
 * Looks at each file that a process maps as code, at once, since it may be gone by the time that a
 * sample needs it. None is kept open, which would hold its space on the disk and make its mount
 * busy. Instead, the tables of those that are likely to go are copied to memory.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "perf/record.h"
#include "symbols/binary.h"

struct mapped_file {
	uint64_t key;
	struct binary *binary;
	bool was_found;
	int64_t modified_ns;
	int64_t excerpt_bytes;
	int64_t checked_ns; /* about when it was last mapped */
};

struct mapped_files {
	KEYED_VECTOR(struct mapped_file) all;
	uint32_t last_serial;
	int64_t start_unix_ns; /* of the recording; the rest is zeroed at first */
	int64_t excerpt_bytes;
};

void mapped_files_deinit(struct mapped_files *files);

/* `time_ns` is when it was mapped. The caller gets a reference. */
struct binary *mapped_files_open(struct mapped_files *files, pid_t pid, const struct perf_map *map,
				 int64_t time_ns);
/* Lets go of those that no process has mapped for a while. */
void mapped_files_sweep(struct mapped_files *files, int64_t now_ns);
