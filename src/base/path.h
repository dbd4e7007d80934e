/* Paths as text. Nothing here looks at a file. */
#pragma once

#include "base/containers/buffer.h"

/* Replaces what `tidy` holds with the path, without "." or any ".." that can be resolved. */
struct bytes path_tidy(struct buffer *tidy, struct bytes path);
