#include "base/containers/buffer.h"

#include <stdio.h>

#include "base/containers/vector.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	buffer->data = vector_grow(buffer->data, &buffer->capacity, buffer->size + extra, 1);
	return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), data, size);
	buffer->size += size;
}

void buffer_append_byte(struct buffer *buffer, int byte)
{
	*buffer_reserve(buffer, 1) = (char)byte;
	buffer->size++;
}

void buffer_append_string(struct buffer *buffer, const char *string)
{
	buffer_append(buffer, string, strlen(string));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	va_list trial;

	va_copy(trial, arguments);
	size_t length = (size_t)max64(vsnprintf(NULL, 0, format, trial), 0);

	va_end(trial);
	vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
	buffer->size += length;
}

void buffer_append_le(struct buffer *buffer, uint64_t value, int width)
{
	for (int i = 0; i < width; i++)
		buffer_append_byte(buffer, (uint8_t)(value >> (8 * i)));
}

void buffer_append_be(struct buffer *buffer, uint64_t value, int width)
{
	for (int i = width - 1; i >= 0; i--)
		buffer_append_byte(buffer, (uint8_t)(value >> (8 * i)));
}

void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
	char *out = buffer_reserve(buffer, 10);

	for (; value >= 0x80; value >>= 7)
		*out++ = (char)(value | 0x80);
	*out++ = (char)value;
	buffer->size = (size_t)(out - buffer->data);
}

void buffer_append_signed(struct buffer *buffer, int64_t value)
{
	buffer_append_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

void buffer_consume(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size)
		memmove(buffer->data, buffer->data + size, buffer->size);
}

char *buffer_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return buffer->data;
}

char *buffer_detach(struct buffer *buffer)
{
	char *string = buffer_string(buffer);

	*buffer = (struct buffer){ 0 };
	return string;
}
