/*
 * Bytes that are appended and later read again. It keeps the newest megabyte in memory and the rest
 * in a scratch file, or in memory if that fails.
 */
#pragma once

#include "base/containers/buffer.h"

struct scratch_log {
	struct buffer newest; /* the caller appends to this */
	int fd;
	int64_t bytes_on_disk;
	bool disk_failed;
};
#define SCRATCH_LOG_EMPTY ((struct scratch_log){ .fd = -1 })

void scratch_log_deinit(struct scratch_log *log);

/* Moves `newest` to the disk if `size` more bytes would not fit. What is appended stays whole. */
void scratch_log_make_room(struct scratch_log *log, size_t size);

static inline int64_t scratch_log_size(const struct scratch_log *log)
{
	return log->bytes_on_disk + (int64_t)log->newest.size;
}

/* The range must be within the log. It aborts on an error. */
void scratch_log_read(const struct scratch_log *log, int64_t offset, int64_t size, char *out);
