/* Opens a file as a source, telling its format from its content. */
#pragma once

#include "model/source.h"

/* Takes over `fd`, even on failure. `name` is its path, if it has one. */
MUST_USE struct error *source_open_fd(int fd, const char *name, struct source **result);

struct open_options {
	const char *name; /* for messages */
	/* The user has said what it is, so an empty file is an offline CPU's trace. */
	bool allows_empty;
	/* Called as a file is about to be read. */
	void (*watch)(void *context, int fd, const char *name);
	void *context;
};

/* Opens a file, "-" for standard input, or a folder that has a format. */
MUST_USE struct error *source_open_path(const char *path, const struct open_options *options,
					struct source **result);

/* What its files are, such as "ACRN traces", if they are one source between them; else NULL. */
const char *folder_format(const char *path);
/* Whether a regular file is a source, or a part of one. Text formats count only if asked for. */
bool file_holds_source(const char *path, bool counts_text);
