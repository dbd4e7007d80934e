#include "base/text.h"

struct range {
	uint32_t first, last;
};

static bool in_ranges(uint32_t character, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (character >= ranges[i].first && character <= ranges[i].last)
			return true;
	return false;
}

uint32_t text_take_character(struct bytes *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text->data;
	struct bytes whole = *text;

	*text = text_after(whole, 1);
	if (bytes[0] < 0x80)
		return bytes[0];
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > whole.size)
		return TEXT_INVALID;
	uint32_t character = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return TEXT_INVALID;
		character = character << 6 | (bytes[i] & 0x3f);
	}
	if (character < least[length] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return TEXT_INVALID;
	*text = text_after(whole, length);
	return character;
}

bool text_is_control(uint32_t character)
{
	/* The C0 and C1 controls, line separators, and the marks that reorder text. */
	static const struct range unsafe[] = {
		{ 0x00, 0x1f },	    { 0x7f, 0x9f },	{ 0x200e, 0x200f },
		{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, { TEXT_INVALID, TEXT_INVALID },
	};

	return (character < ' ' || character > '~') &&
	       in_ranges(character, unsafe, ARRAY_SIZE(unsafe));
}

void text_append_printable(struct buffer *out, struct bytes text)
{
	while (text.size) {
		const char *start = text.data;

		if (!text_is_control(text_take_character(&text)))
			buffer_append(out, start, (size_t)(text.data - start));
		else
			for (; start < text.data; start++)
				buffer_printf(out, "\\x%02x", (uint8_t)*start);
	}
}

/* Not wcwidth(), whose answer depends on a locale that may not be installed. */
static int character_width(uint32_t character)
{
	static const struct range combining[] = {
		{ 0x300, 0x36f }, { 0x200b, 0x200d }, { 0x20d0, 0x20ff }, { 0xfe00, 0xfe0f }
	};
	static const struct range wide[] = {
		{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf },	  { 0xac00, 0xd7a3 },	{ 0xf900, 0xfaff },
		{ 0xff01, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
	};

	if (in_ranges(character, combining, ARRAY_SIZE(combining)))
		return 0;
	return in_ranges(character, wide, ARRAY_SIZE(wide)) ? 2 : 1;
}

int text_width(struct bytes text)
{
	int width = 0;

	while (text.size)
		width += character_width(text_take_character(&text));
	return width;
}

struct bytes text_prefix(struct bytes text, int width)
{
	struct bytes prefix = { text.data, 0 };

	while (text.size && (width -= character_width(text_take_character(&text))) >= 0)
		prefix.size = (size_t)(text.data - prefix.data);
	return prefix;
}

void text_append_list(struct buffer *out, char *const *strings)
{
	for (; *strings; strings++)
		buffer_append(out, *strings, strlen(*strings) + 1);
}
