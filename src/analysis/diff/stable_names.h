/* Takes out of a name what differs from run to run, so that runs can be matched by name. */
#pragma once

#include "analysis/process/tree.h"

/* Says which numbers are pids: those of the job's processes that were alive at `time_ns`. */
struct live_pids {
	const struct tree *tree;
	struct map latest; /* by pid, the process that had it last */
	int64_t time_ns;
};

/* Appends `text`, which may be an argv, with "*" for each pid, hash and known temporary name. */
void name_append_stable(struct buffer *out, struct bytes text, const struct live_pids *pids);
