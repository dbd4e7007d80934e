/*
 * The folder of windows, which one agent holds by a lock. It is made again if it is deleted. Only
 * files that are named and start exactly as ours do are ever touched.
 */
#pragma once

#include "agent/folder/retention.h"
#include "base/error.h"

struct folder {
	const char *path;
	int fd;
	struct retention retention;
	char *kallsyms_name; /* of this boot's copy */
	int64_t recovered_count;
};

/* A window that is being written. */
struct window_file {
	int fd;
	int64_t unix_ms;
	int64_t created_ns; /* on CLOCK_BOOTTIME */
};

/* Recovers what a crash left. Call folder_deinit() either way. */
MUST_USE struct error *folder_init(struct folder *folder, const char *path,
				   struct retention_limits limits);
void folder_deinit(struct folder *folder);

/* For a window that starts `delay_ns` from now. On failure the descriptor is -1. */
MUST_USE struct error *folder_begin_window(struct folder *folder, int64_t delay_ns,
					   struct window_file *file);
/*
 * Closes the file, and names it as whole or as cut; one with nothing in it is removed. Unless
 * `is_whole`, it is read to find out.
 */
MUST_USE struct error *folder_end_window(struct folder *folder, struct window_file *file,
					 bool is_whole);
/* Deletes what is over the limits. */
MUST_USE struct error *folder_prune(struct folder *folder);
/* Copies /proc/kallsyms, unless this boot's copy is there. */
MUST_USE struct error *folder_keep_kallsyms(struct folder *folder);
