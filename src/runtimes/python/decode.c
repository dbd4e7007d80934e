#include "runtimes/python/decode.h"

#include "base/bytes.h"
#include "base/cursor.h"

static void append_character(struct buffer *out, uint32_t character)
{
	/* Python keeps each byte of a file's name that was not UTF-8 as a lone surrogate. */
	if (character >= 0xdc80 && character <= 0xdcff) {
		buffer_append_byte(out, (uint8_t)character);
		return;
	}
	if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = 0xfffd;
	char bytes[UTF8_LONGEST];

	buffer_append(out, bytes, (size_t)(utf8_put(bytes, character) - bytes));
}

void python_append_text(struct buffer *out, struct bytes characters, size_t width)
{
	for (struct cursor cursor = cursor_over(characters); width && cursor.left >= width;)
		append_character(out, (uint32_t)cursor_le(&cursor, width));
}

/* The kinds of entry that move the line. Those below these stay on it. */
enum {
	ONE_LINE = 10, /* this and the next two go on by 0, 1 and 2 lines */
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LOCATION = 15,
};

/* Six bits to a byte, with the sign in the lowest. */
static int64_t take_line_change(struct cursor *cursor)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 36; shift += 6) {
		uint64_t byte = cursor_le(cursor, 1);

		value |= (byte & 0x3f) << shift;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

uint32_t python_line_at(struct bytes table, int32_t first_line, int64_t index)
{
	struct cursor cursor = cursor_over(table);
	int64_t line = first_line;

	/* A frame that has not started is just before its first instruction. */
	while (index >= 0) {
		if (!cursor.left)
			return 0;
		uint64_t byte = cursor_le(&cursor, 1);
		int kind = (int)(byte >> 3 & 0xf);

		/* Only an entry's first byte has its top bit set; the rest here are columns. */
		if (byte < 0x80)
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += take_line_change(&cursor);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		index -= (int64_t)(byte & 7) + 1;
		if (cursor.failed || (index < 0 && kind == NO_LOCATION))
			return 0;
	}
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
