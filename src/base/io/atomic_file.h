/*
 * The writer of every file but a recording. A file appears whole or not at all: it has no name
 * until it is done, so neither a signal nor a full disk leaves anything behind. A pipe, a device or
 * a descriptor is written directly. Links are judged as in base/io/safe_path.h.
 */
#pragma once

#include <stdio.h>

#include "base/io/safe_path.h"

struct atomic_file {
	FILE *out;
	const char *name; /* for messages */
	struct safe_path target;
	unsigned int mode;
};

/*
 * "-" is standard output. `name` must outlive `file`. It has mode 0600, like the recording
 * whose command lines it repeats.
 */
MUST_USE struct error *atomic_file_open(struct atomic_file *file, const char *name);
/* Keeps what was written unless `error` is set. Returns that, or an error of its own. */
MUST_USE struct error *atomic_file_close(struct atomic_file *file, struct error *error);
/* Whether it could be opened. It changes nothing, and leaves a stream unopened. */
MUST_USE struct error *atomic_file_try(const char *name);

/* For files that nobody attends: it replaces a link or a read-only file, and waits for no FIFO. */
MUST_USE struct error *atomic_file_replace(const char *path, struct bytes contents,
					   unsigned int mode);
/* Adds all of `text` to a file, or none. A new one has the mode that the umask gives. */
MUST_USE struct error *atomic_file_append(const char *path, struct bytes text);

/* Reports a write to `out` that failed at any point. */
MUST_USE struct error *stream_flush(FILE *out, const char *name);
