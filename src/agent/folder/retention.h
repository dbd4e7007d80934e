/*
 * Deletes the oldest of an agent's files. Ages are kept on a clock that never steps, so that
 * setting the date neither expires a file nor makes a new one look the oldest.
 */
#pragma once

#include "base/containers/vector.h"

struct retention_limits {
	int64_t size;
	int64_t age_ns;
};

struct kept_file {
	char *name;
	int64_t size;
	int64_t created_ns; /* may be negative */
	bool is_window;
};

/* Zeroed at first, but for the limits. */
struct retention {
	struct retention_limits limits;
	VECTOR(struct kept_file) files; /* the oldest first */
	int64_t size;
	int64_t deleted_count;
};

/* Forgets the files, and deletes none. */
void retention_deinit(struct retention *retention);

/* It is cheapest to add them in order. */
void retention_add(struct retention *retention, const char *name, int64_t size, int64_t created_ns,
		   bool is_window);
/*
 * The newest window is always kept, with what came after it. Returns 0, or the errno value of a
 * file that would not go.
 */
int retention_apply(struct retention *retention, int folder_fd, int64_t now_ns);
