/* Tells the job's processes from all others, by what the kernel says of their ancestors. */
#pragma once

#include "base/containers/map.h"
#include "capture/sources/proc/procfs.h"

struct family {
	pid_t recorder;
	/* Our children that are not the job's: a helper, or a shell's from before it exec'd us. */
	pid_list strangers;
};

/* Every child that this process has at this point is a stranger. */
void family_init(struct family *family);
void family_deinit(struct family *family);

bool family_is_stranger(const struct family *family, pid_t child);

enum kinship {
	KIN_DESCENDANT,
	KIN_OUTSIDER,
	KIN_VANISHED, /* it ended before we could ask */
};

/* For a descendant, `line` gets it and its ancestors, up to but not including the recorder. */
enum kinship family_trace(const struct family *family, pid_t pid, pid_list *line);
/*
 * The same, but `line` may end early, at an ancestor that an earlier call put in `known`. So asking
 * about each process of a deep chain does not cost the square of its depth.
 */
enum kinship family_trace_briefly(const struct family *family, struct map *known, pid_t pid,
				  pid_list *line);
