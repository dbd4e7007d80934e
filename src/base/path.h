/* Paths as text. Nothing here looks at a file. */
#pragma once

#include "base/containers/buffer.h"

/* Replaces what `tidy` holds with the path, without "." or any ".." that can be resolved. */
struct bytes path_tidy(struct buffer *tidy, struct bytes path);
/* The rest of `path` after `folder` and a slash, or all of it if it lies elsewhere. */
struct bytes path_below(struct bytes folder, struct bytes path);
