#include "counters/perf_stat/clean.h"

#include "base/cursor.h"

/* None grows, so they can be made in place. */
static const struct {
	const char *from, *to;
} replacements[] = {
	{ "\r\r\n", "\n" }, { "\r\n", "\n" },	{ "\r", "\n" },	    { "\ufeff", "" },
	{ "\u200b", "" },   { "\u00a0", " " },	{ "\u2009", " " },  { "\u202f", " " },
	{ "\u2019", "'" },  { "\u201c", "\"" }, { "\u201d", "\"" }, { "\u2011", "-" },
	{ "\u2013", "-" },  { "&lt;", "<" },	{ "&gt;", ">" },    { "&quot;", "\"" },
	{ "&nbsp;", " " },
};

bool stat_is_utf16(struct bytes text)
{
	return text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff");
}

static uint32_t take_unit(struct cursor *cursor, bool is_big_endian)
{
	uint16_t unit = (uint16_t)cursor_le(cursor, 2);

	return is_big_endian ? __builtin_bswap16(unit) : unit;
}

static size_t decode_utf16(struct bytes text, char *start)
{
	bool is_big_endian = text_starts_with(text, "\xfe");
	struct cursor cursor = cursor_over(text);
	char *out = start;

	while (cursor.left >= 2) {
		uint32_t code = take_unit(&cursor, is_big_endian);

		if (code >> 10 == 0xd800 >> 10 && cursor.left >= 2)
			code = 0x10000 + ((code & 0x3ff) << 10) +
			       (take_unit(&cursor, is_big_endian) & 0x3ff);
		out = utf8_put(out, code);
	}
	return (size_t)(out - start);
}

/* Moves a character or an escape sequence from `text` to `*out`, and gives its size in `text`. */
static size_t clean_one(struct bytes text, char **out)
{
	char first = text.data[0];

	if (first == '\033' && text_starts_with(text, "\033[")) {
		size_t size = 2;

		while (size < text.size && text.data[size] >= '0' && text.data[size] <= '?')
			size++;
		return size + (size < text.size && text.data[size] >= '@');
	}
	for (size_t i = 0; i < ARRAY_SIZE(replacements) && (first < '\'' || first & 0x80); i++) {
		if (first == *replacements[i].from &&
		    text_starts_with(text, replacements[i].from)) {
			*out = mempcpy(*out, replacements[i].to, strlen(replacements[i].to));
			return strlen(replacements[i].from);
		}
	}
	*(*out)++ = (char)(first ?: '?');
	return 1;
}

char *stat_clean(struct bytes text)
{
	/* Two bytes of UTF-16 make at most three of UTF-8. */
	char *clean = malloc(text.size + text.size / 2 + 1), *out = clean;

	if (!clean)
		return NULL;
	if (stat_is_utf16(text))
		text = (struct bytes){ clean, decode_utf16(text, clean) };
	while (text.size) {
		/* After ASCII this cannot be UTF-8: it is Latin-1's no-break space. */
		if (*text.data == '\xa0' && (out == clean || !(out[-1] & 0x80))) {
			*out++ = ' ';
			text = text_after(text, 1);
		} else {
			text = text_after(text, clean_one(text, &out));
		}
	}
	*out = '\0';
	return clean;
}
