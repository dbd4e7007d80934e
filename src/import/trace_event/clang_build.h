/* Reads the time traces of a build, one at a time, as a trace of their units laid end to end. */
#pragma once

#include "import/importer.h"

/* The paths are of files and folders. What the options point to must outlive the source. */
MUST_USE struct error *clang_build_open(char *const *paths, size_t count,
					const struct open_options *options, struct source **result);
