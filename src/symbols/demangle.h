#pragma once

#include "base/buffer.h"

/* Appends a C++ or Rust symbol as in its source, without parameters; any other as it is. */
void demangle_append(struct buffer *out, const char *symbol);
