/*
 * The binaries and the kernel that a perf.data names. It may come from another machine or another
 * day, so a file here is used only if its build id, or else its inode, is the one recorded.
 */
#pragma once

#include "import/perf_data/file.h"
#include "perf/profiler.h"

/* Zeroed, it has none. */
struct perf_binaries {
	struct strings keys;
	VECTOR(struct binary *) all;
	struct buffer key;

	/* From the kernel's own mapping. */
	char *reloc_symbol;
	uint64_t reloc_address;
	struct build_id kernel_id;
	bool lacks_reloc_symbol; /* the table that was read */
};

void perf_binaries_deinit(struct perf_binaries *binaries);

/* The binary stays with `binaries`. */
struct mapping perf_binaries_resolve(struct perf_binaries *binaries, const struct perf_file *file,
				     const struct perf_map *map);
/*
 * Gives the profiler the kernel's symbols: from `path` unless that is NULL, or else from perf's
 * cache or this kernel if they fit. An error if there are none.
 */
MUST_USE struct error *perf_binaries_read_kernel(struct perf_binaries *binaries, const char *path,
						 struct profiler *profiler);
