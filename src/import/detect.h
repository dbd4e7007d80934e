/* Opens a file as a source, telling its format from its content. */
#pragma once

#include "import/importer.h"

/* Takes over `fd`, even on failure. `name` is its path, if it has one. */
MUST_USE struct error *source_open_fd(int fd, const char *name, struct source **result);

/* Opens a file, "-" for standard input, or a folder that has a format. */
MUST_USE struct error *source_open_path(const char *path, const struct open_options *options,
					struct source **result);

/* Leaves `*result` NULL unless the files and folders are one source between them. */
MUST_USE struct error *source_open_several(char *const *paths, size_t count,
					   const struct open_options *options,
					   struct source **result);

/* NULL unless its files are one source between them. */
const struct folder_format *folder_format_of(const char *path);
/* Whether a regular file is a source, or a part of one. Text formats count only if asked for. */
bool file_holds_source(const char *path, bool counts_text);
