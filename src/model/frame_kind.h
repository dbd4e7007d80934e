/* What is known of each kind of frame. */
#pragma once

#include "model/gap.h"

struct frame_kind_info {
	const char *name;
	/* The rest is only for the frames of a runtime. See runtimes.def. */
	const char *language;
	const char *package_file;
	enum gap_kind version_gap, denied_gap, missed_gap;
};

extern const struct frame_kind_info frame_kinds[FRAME_KIND_END];
