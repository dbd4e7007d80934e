/* Finds the name that was probably meant, among those that are offered to it. */
#pragma once

#include "base/core.h"

/* Set `typed`, and leave the rest zeroed. */
struct suggestion {
	struct bytes typed;
	const char *name; /* NULL while none is close enough */
	int64_t distance;
};

/* Of names that are equally close, the first is kept. */
void suggestion_offer(struct suggestion *suggestion, const char *name);
