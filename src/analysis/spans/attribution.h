/* Charges each process, and each part of the critical path, to a span. */
#pragma once

#include "analysis/spans/spans.h"
#include "base/containers/spill.h"

/* After spans_finish(): moves the processes that belong elsewhere than where they were born. */
void attribution_assign_spans(const struct spans *spans, struct tree *tree);
/* Fills in each span's load. `path` holds struct segment. */
void attribution_sum_loads(struct spans *spans, const struct tree *tree, const struct spill *path);
