/* A file or pipe read once from start to end, with gzip or zstd around it taken off on the way. */
#pragma once

#include "base/containers/buffer.h"
#include "base/error.h"

struct input;

/* Takes over `fd`, even on failure. `name` is for messages. */
MUST_USE struct error *input_create(int fd, const char *name, struct input **result);
/* It refuses all but a regular file. */
MUST_USE struct error *input_open_regular(const char *path, struct input **result);
void input_destroy(struct input *input);

/* From here on it is text, and shows as text_decode() gives it. Offsets then count that UTF-8. */
MUST_USE struct error *input_decode_text(struct input *input);

/*
 * Shows the unread bytes: at least `wanted` of them unless the input ends first. They stay valid
 * until the next peek. A compression bomb is an error.
 */
MUST_USE struct error *input_peek(struct input *input, size_t wanted, struct bytes *result);
/* Lets it unpack as far as perf's records may. The caller must then limit their number. */
void input_expect_repetition(struct input *input);
/* Marks bytes that the last peek showed as read. */
void input_skip(struct input *input, size_t size);

/*
 * Replaces the contents of `out` with a part of the file, and disturbs nothing. False unless the
 * input is a plain file that has all of that part.
 */
bool input_read_ahead(const struct input *input, uint64_t offset, size_t size, struct buffer *out);

/* Whether it has ended early, because its gzip or zstd is cut short or damaged. */
bool input_has_broken_compression(const struct input *input);

const char *input_name(const struct input *input);
/* How many bytes have been skipped so far. */
int64_t input_offset(const struct input *input);
/* About how many bytes of the file itself those came from. */
int64_t input_stored_offset(const struct input *input);
