/* Lists of patterns for the names of functions, files and programs. */
#pragma once

#include "base/core.h"

/*
 * Whether all of `text` matches one of the space-separated `patterns`, which may be NULL. In a
 * pattern, `*` stands for any run of bytes and `?` for any one, such as a space.
 */
bool patterns_match(const char *patterns, struct bytes text);
