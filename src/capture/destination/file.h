/* A destination that is a file in a folder. Most of destination.h has work to do only for these. */
#pragma once

#include "base/io/safe_path.h"
#include "capture/destination/destination.h"

/* Sets the destination's `fd` and `file`, and changes its `path` if another run has that. */
MUST_USE struct error *destination_file_create(struct destination *destination, bool is_pending);
void destination_file_destroy(struct destination_file *file);
void destination_warn_if_renamed(const struct destination *destination, const char *asked,
				 warning_handler *warn);
