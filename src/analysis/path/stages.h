/* The job from the top down: which processes, with all that they started, had the critical path. */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/spill.h"

/* One of the commands that a job ran in turn, such as `configure` and then `make`. */
struct stage {
	process_id process;
	string_id label;
	struct bytes folder; /* its name, if that is not where the job started; or else empty */
	int64_t critical_ns; /* this and the next include its descendants and its wrappers */
	int64_t process_count;
};

typedef VECTOR(struct stage) stage_list;

/*
 * In time order. Empty unless a few commands, run one after another, had most of the path. They
 * last until another string is interned.
 */
stage_list stages_find(const struct tree *tree, const struct spill *path, int64_t wall_ns);
/* The innermost process under which the path spent most of a stretch of time, or NO_ID. */
process_id stages_owner_of(const struct tree *tree, const struct spill *path, int64_t start_ns,
			   int64_t end_ns);
