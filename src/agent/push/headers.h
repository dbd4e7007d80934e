/* A file of HTTP headers, one to a line, which is where credentials are kept. */
#pragma once

#include "base/containers/buffer.h"
#include "base/error.h"

/* Gives a list of "Name: value". An error names a bad line by its number alone. */
MUST_USE struct error *push_headers_read(const char *path, struct buffer *headers);

/* Overwrites whatever `text` repeats of their values, as a server's complaint may. */
void push_headers_mask(struct bytes headers, struct buffer *text);
