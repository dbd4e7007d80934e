/* Tells folders apart by the fewest of their last parts, the same in any checkout. */
#pragma once

#include "base/containers/buffer.h"

/*
 * Appends the way from the job's folder to `folder`, which may start from `directory`. Each part
 * follows a slash, as in "/../lib". A temporary folder, or one whose name may not be shown, becomes
 * a star in place of all that leads to it.
 */
void folder_append_from_job(struct buffer *out, struct bytes job, struct bytes directory,
			    struct bytes folder);

struct folder {
	struct bytes path; /* as appended above */
	uint32_t owner;	   /* for the caller */
	struct bytes tail; /* such as "a/lib"; empty for the folder that all the others are in */
};

/* Sets each one's tail, and reorders them. Equal paths get equal tails. */
void folders_tell_apart(struct folder *folders, size_t count);
