/* Opens the file that a recording goes to, without losing one that is there already. */
#pragma once

#include "base/error.h"

struct destination {
	char *path; /* the one asked for, unless another run is writing to that */
	int fd;
	int copy_fd; /* a scratch file to write as well, if `fd` cannot be read back; else -1 */
	struct destination_file *file; /* NULL for a stream or a scratch file */
};

/*
 * "-" is standard output. With `is_pending`, nothing in the folder changes until
 * destination_keep(); see pending.h. Call destination_deinit() either way.
 */
MUST_USE struct error *destination_init(struct destination *destination, const char *path,
					bool is_pending, warning_handler *warn);
/* For a recording that is only to be read back. */
MUST_USE struct error *destination_init_scratch(struct destination *destination);
void destination_deinit(struct destination *destination);

/* Puts a recording in its place if it is pending, or was deleted while it was written. */
MUST_USE struct error *destination_keep(struct destination *destination, warning_handler *warn);
/* For a run that never started: leaves the folder as it was. */
void destination_discard(struct destination *destination);
/* Whether `path` leads to what was written. */
bool destination_is_there(const struct destination *destination);

/* Moves in the recordings that dead runs left pending for the folder of `path`. */
void destination_recover(const char *path);

/* A new descriptor at the start of what was written, or -1. */
int destination_read_back(const struct destination *destination);
bool destination_is_stdout(const char *path);
