/* Paths as text. Nothing here looks at a file. */
#pragma once

#include "base/containers/buffer.h"

/* Replaces what `tidy` holds with the path, without "." or any ".." that can be resolved. */
struct bytes path_tidy(struct buffer *tidy, struct bytes path);
/* The rest of `path` after `folder` and a slash, or all of it if it lies elsewhere. */
struct bytes path_below(struct bytes folder, struct bytes path);

/* How many bytes both end with. */
size_t path_shared_end(struct bytes a, struct bytes b);
/* In this order, the path that shares the longest end with another is beside it. */
int path_compare_backwards(struct bytes a, struct bytes b);
