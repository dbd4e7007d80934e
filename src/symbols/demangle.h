/* Demangles symbols, within a limit on time. */
#pragma once

#include "base/containers/buffer.h"

/*
 * Appends a C++ or Rust symbol as in its source, without parameters. Any other, and one that would
 * take too long, is appended as it is. One thread at a time may call this.
 */
void demangle_append(struct buffer *out, const char *symbol);
