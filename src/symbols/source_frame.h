/* What an address stands for in the source: its function, and those that are inlined there. */
#pragma once

#include "base/containers/vector.h"

#define DEEPEST_INLINING 128

struct source_frame {
	struct bytes function;
	struct bytes file; /* of the line */
	uint32_t line;	   /* 0 if unknown */
};

/* The innermost comes first, and all but the last are inlined. */
typedef VECTOR(struct source_frame) source_frame_list;

enum source_lookup {
	SOURCE_ABSENT, /* nothing describes the address */
	SOURCE_FOUND,
	SOURCE_DEFERRED,   /* it needs more time, and a later lookup goes on from here */
	SOURCE_UNREADABLE, /* its description is too large or damaged, or the file has gone */
};
