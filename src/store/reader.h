/* Reads a recording as a source. Damaged and missing chunks become gaps; the rest is kept. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

/* Whether a file that starts with these bytes is a recording, even one cut within its header. */
bool reader_recognises(struct bytes start);

/* Takes over `input`, even on failure. */
MUST_USE struct error *reader_create(struct input *input, struct source **result);

/* The part of an uncompressed recording that is whole chunks from its start. */
struct extent {
	int64_t size; /* 0 if it has no chunk */
	int64_t last_time;
	bool is_whole_file;
};

/* Reads only the chunks' headers, and leaves the position of `fd` alone. */
struct extent reader_measure(int fd);
