#include "agent/push/headers.h"

#include <ctype.h>
#include <errno.h>

#include "base/encoding.h"
#include "base/io/file.h"
#include "base/io/input.h"

#define SHORTEST_SECRET 4
#define SPACES " \t\v\f"

static bool is_header(struct bytes name, struct bytes value)
{
	for (size_t i = 0; i < name.size; i++)
		if (!isalnum((uint8_t)name.data[i]) && name.data[i] != '-' && name.data[i] != '_')
			return false;
	for (size_t i = 0; i < value.size; i++)
		if (!isprint((uint8_t)value.data[i]) && value.data[i] != '\t')
			return false;
	return name.size && value.size;
}

static struct error *add_lines(const char *path, struct bytes lines, struct buffer *headers)
{
	for (int number = 1; lines.size; number++) {
		struct bytes line = text_trim(text_without_bom(text_take_line(&lines)), SPACES);

		if (!line.size || line.data[0] == '#')
			continue;
		struct bytes name = text_trim(text_take_until(&line, ':'), SPACES);
		struct bytes value = text_trim(line, SPACES);

		if (!is_header(name, value))
			return error_advise(error_create(ERROR_FORMAT,
							 "%s, line %d: not an HTTP header", path,
							 number),
					    "Write one to a line, in ASCII, as in `Authorization: "
					    "Bearer TOKEN`.");
		buffer_printf(headers, "%.*s: %.*s%c", BYTES(name), BYTES(value), '\0');
	}
	return NULL;
}

struct error *push_headers_read(const char *path, struct buffer *headers)
{
	AUTO_FREE char *name = xasprintf("%s, given to --push-headers", path);
	struct input *input = NULL;
	struct bytes lines;
	/* It is read for each request, which a pipe would not bear. */
	int fd = file_open_regular(path, 0);

	if (fd < 0)
		return errno == EINVAL ? error_create(ERROR_FORMAT, "%s, is not a file", name)
				       : error_from_errno(errno, "cannot read %s", name);
	struct error *error = input_create(fd, name, &input) ?: input_decode_text(input)
		?: input_peek(input, SIZE_MAX, &lines) ?: add_lines(path, lines, headers);

	input_destroy(input);
	return error;
}

void push_headers_mask(struct bytes headers, struct buffer *text)
{
	for (struct bytes words; text->size && text_take_item(&headers, &words);) {
		text_take_until(&words, ' ');
		while (words.size) {
			struct bytes word = text_take_until(&words, ' ');

			for (char *at = text->data;
			     word.size >= SHORTEST_SECRET &&
			     (at = memmem(at, (size_t)(text->data + text->size - at), word.data,
					  word.size));
			     at += word.size)
				memset(at, '*', word.size);
		}
	}
}
