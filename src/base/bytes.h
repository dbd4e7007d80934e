/* Looks at borrowed text, and takes it apart. Nothing here allocates. */
#pragma once

#include "base/core.h"

/* Takes the next string from a list such as argv. False at the end of the list. */
bool text_take_item(struct bytes *list, struct bytes *item);
/* Takes what comes before the first `separator`, or all if there is none, and drops that. */
struct bytes text_take_until(struct bytes *text, char separator);
/* Takes a line, which may end in LF, CRLF or CR, and drops its ending. */
struct bytes text_take_line(struct bytes *text);
/* Takes the next word. Any run of spaces and control characters parts one from another. */
struct bytes text_take_word(struct bytes *text);

bool text_same(struct bytes a, struct bytes b);
bool text_equals(struct bytes text, const char *string);
bool text_starts_with(struct bytes text, const char *prefix);
bool text_ends_with(struct bytes text, const char *suffix);
/* Whether `text` is one of the space-separated `words`. */
bool text_is_one_of(struct bytes text, const char *words);
bool text_contains(struct bytes text, const char *part);
/* How many bytes at the start of `text` are in `set`. */
size_t text_count_leading(struct bytes text, const char *set);
/* UNKNOWN unless it is all decimal digits, and fits. */
int64_t text_to_number(struct bytes text);
/* False unless it is 1 to 16 hexadecimal digits. */
bool text_to_hex(struct bytes text, uint64_t *result);
/*
 * The fewest insertions, deletions, replacements and swaps of neighbours that turn `text` into
 * `name`, of which 63 bytes count. Case does not matter, nor "_" for "-".
 */
int64_t text_distance(struct bytes text, const char *name);
/* FNV-1a. */
uint64_t text_hash(struct bytes text);
/* All of `text` if it does not end so. */
struct bytes text_without_suffix(struct bytes text, const char *suffix);
/* Drops the bytes at both ends that are in `set`. */
struct bytes text_trim(struct bytes text, const char *set);
/* What follows the last slash, trailing slashes aside. */
struct bytes text_basename(struct bytes path);

static inline struct bytes text_after(struct bytes text, size_t skipped)
{
	return (struct bytes){ text.data + skipped, text.size - skipped };
}

#define UTF8_LONGEST 4

/* Writes a character of at most 21 bits, and returns the end of what it wrote. */
static inline char *utf8_put(char *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	*out++ = (char)(leads[more] | character >> (6 * more));
	while (more--)
		*out++ = (char)(0x80 | (character >> (6 * more) & 0x3f));
	return out;
}
