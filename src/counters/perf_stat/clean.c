/* Undoes what terminals, editors and web pages do to text. */
#include "counters/perf_stat/text.h"

/* None grows, so the copy is no longer than the text. */
static const struct {
	const char *from, *to;
} replacements[] = {
	{ "\r\r\n", "\n" }, { "\r\n", "\n" },	{ "\r", "\n" },	    { "\ufeff", "" },
	{ "\u200b", "" },   { "\u00a0", " " },	{ "\u2009", " " },  { "\u202f", " " },
	{ "\u2019", "'" },  { "\u201c", "\"" }, { "\u201d", "\"" }, { "\u2011", "-" },
	{ "\u2013", "-" },  { "&lt;", "<" },	{ "&gt;", ">" },    { "&quot;", "\"" },
	{ "&nbsp;", " " },
};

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
	char *clean = malloc(text.size + 1), *out = clean;

	if (!clean)
		return NULL;
	while (text.size) {
		/* After ASCII this is not UTF-8: a Latin-1 locale groups thousands with it. */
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
