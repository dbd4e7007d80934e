/* Gives a recording's frames the names and lines that they lacked, by build id and address. */
#pragma once

#include "model/source.h"

/*
 * Takes over a source that has yet to be read, and returns the one to read. A recording stays as it
 * is unless there are folders, or $DEBUGINFOD_URLS is set.
 */
struct source *source_with_symbols(struct source *source, struct symbol_hints hints);
