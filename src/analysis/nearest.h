/* The names that come nearest to one that matched nothing, for its error. */
#pragma once

#include "base/containers/heap.h"
#include "base/error.h"
#include "model/strings.h"

/* Set the first two, and leave the rest zeroed. */
struct nearest {
	const struct strings *strings;
	const char *name;
	struct map offered;
	heap farthest_first;
};

/* `id` may be NO_ID, or one that was offered before. */
void nearest_offer(struct nearest *nearest, string_id id);
/* Makes them the advice of `error`, which it returns, and releases `nearest`. */
MUST_USE struct error *nearest_advise(struct nearest *nearest, struct error *error);
