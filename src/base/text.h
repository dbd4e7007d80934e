/* Text of unknown origin: UTF-8 that may be invalid, and lists of NUL-terminated strings. */
#pragma once

#include "base/bytes.h"
#include "base/containers/buffer.h"

#define TEXT_INVALID UINT32_MAX

/* Takes one character from the front of non-empty `text`, or one byte and gives TEXT_INVALID. */
uint32_t text_take_character(struct bytes *text);

/* Whether it could steer a terminal. TEXT_INVALID could. */
bool text_is_control(uint32_t character);
/* Appends `text` with the bytes of all such characters written as \xNN. */
void text_append_printable(struct buffer *out, struct bytes text);

/* The terminal columns that printable `text` takes. */
int text_width(struct bytes text);
/* The longest start of printable `text` that fits in `width` columns. */
struct bytes text_prefix(struct bytes text, int width);

/* Appends a NULL-terminated array of strings as a list such as argv. */
void text_append_list(struct buffer *out, char *const *strings);
