/*
 * A bar on standard error, if that is a terminal, once reading has taken a second. It watches from
 * a thread of its own, so readers know nothing of it and it moves even while they are blocked.
 */
#pragma once

#include "base/core.h"

struct progress;

/* NULL, which the other functions accept, if there is nowhere to draw. */
struct progress *progress_create(size_t file_count);
/* Erases the bar. Nothing else may be printed until then. */
void progress_destroy(struct progress *progress);

/* Says that the calling thread is about to read the next file. `fd` stays the caller's. */
void progress_watch(struct progress *progress, int fd, const char *name);
