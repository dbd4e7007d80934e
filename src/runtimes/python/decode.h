/* CPython's encodings of text and of line numbers. Any input is safe. */
#pragma once

#include "base/containers/buffer.h"

/* Appends characters of 1, 2 or 4 bytes each as UTF-8, with no NUL among them. */
void python_append_text(struct buffer *out, struct bytes characters, size_t width);

/* The line of the instruction at `index`, by a code object's co_linetable; 0 if it has none. */
uint32_t python_line_at(struct bytes table, int32_t first_line, int64_t index);
