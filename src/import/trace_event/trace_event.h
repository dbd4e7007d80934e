/* The ways to make a source of Trace Event JSON, for the formats that have several files. */
#pragma once

#include "import/importer.h"

/* Reads the files as parts of one trace, with one clock. */
MUST_USE struct error *trace_open_parts(char *const *paths, size_t count,
					const struct open_options *options, struct source **result);

/* The time traces of a build, or tsc's folder. */
extern const struct folder_format trace_folder_format;
