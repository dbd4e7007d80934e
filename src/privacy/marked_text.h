/* Text in which the rules mark secret bytes, and copies of it with some encoding undone. */
#pragma once

#include "base/bytes.h"
#include "base/containers/buffer.h"
#include "base/containers/vector.h"

#define BLANKS " \t\r\n"
#define QUOTES "'\""
#define DIGITS "0123456789"

/* A list of strings, the last of which ends with a NUL too, and a flag for each byte. */
struct marked_text {
	struct bytes list;
	bool *is_secret;
};

static inline const char *end_of(struct bytes bytes)
{
	return bytes.data + bytes.size;
}

static inline struct bytes between(const char *start, const char *end)
{
	return (struct bytes){ start, (size_t)(end - start) };
}

/* For a literal this becomes a few comparisons, which is several times as fast as strchr(). */
static inline __attribute__((always_inline)) bool is_in(char character, const char *set)
{
	size_t size = strlen(set);
	bool is_found = false;

#pragma GCC unroll 16
	for (size_t i = 0; i < size; i++)
		is_found |= character == set[i];
	return is_found;
}

static inline bool is_alphanumeric(char character)
{
	return (character >= '0' && character <= '9') ||
	       ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

/* `part` points into the text. */
static inline void mark(struct marked_text text, struct bytes part)
{
	memset(text.is_secret + (part.data - text.list.data), true, part.size);
}

static inline bool is_marked(struct marked_text text, const char *at)
{
	return text.is_secret[at - text.list.data];
}

/* Appends the list with MASK for each run of marked bytes. It keeps its number of strings. */
void marked_text_append(struct buffer *out, struct marked_text text);

struct origin {
	uint32_t start;
	uint32_t end;
};

/* Each byte remembers where in the source it came from. Zeroed at first. */
struct decoded_text {
	struct buffer bytes;
	VECTOR(struct origin) origins;
	bool *is_secret;
};

void decoded_text_deinit(struct decoded_text *decoded);
/* `byte` stands for the `size` bytes at `offset` in the source. */
void decoded_text_put(struct decoded_text *decoded, char byte, size_t offset, size_t size);
/* Call it once, after the last byte. */
struct marked_text decoded_text_finish(struct decoded_text *decoded);
/* Marks what each marked byte came from, in `source`, which is a part of `text`. */
void decoded_text_mark_source(const struct decoded_text *decoded, struct marked_text text,
			      struct bytes source);

/* The byte that %XX at the start of `text` stands for, or UNKNOWN. */
int64_t percent_escape_at(struct bytes text);
