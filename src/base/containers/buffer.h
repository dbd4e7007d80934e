/* A growing run of bytes. A zeroed buffer is empty. */
#pragma once

#include <stdarg.h>

#include "base/core.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

void buffer_deinit(struct buffer *buffer);

/* Makes room for `extra` more bytes and returns where they go. The caller advances `size`. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_byte(struct buffer *buffer, int byte);
void buffer_append_string(struct buffer *buffer, const char *string);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The low `width` bytes of `value`. */
void buffer_append_le(struct buffer *buffer, uint64_t value, int width);
void buffer_append_be(struct buffer *buffer, uint64_t value, int width);
/* LEB128, and its zig-zag form for signed numbers. */
void buffer_append_varint(struct buffer *buffer, uint64_t value);
void buffer_append_signed(struct buffer *buffer, int64_t value);

/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* The contents with a NUL after them, valid until the buffer changes. */
char *buffer_string(struct buffer *buffer);
/* The same, but the caller owns the result and the buffer is left empty. */
char *buffer_detach(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data, buffer->size };
}
