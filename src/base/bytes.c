#include "base/bytes.h"

#include <ctype.h>

bool text_take_item(struct bytes *list, struct bytes *item)
{
	if (!list->size)
		return false;
	*item = text_take_until(list, '\0');
	return true;
}

struct bytes text_take_until(struct bytes *text, char separator)
{
	const char *end = text->size ? memchr(text->data, separator, text->size) : NULL;
	struct bytes taken = { text->data, end ? (size_t)(end - text->data) : text->size };

	if (text->size)
		*text = text_after(*text, taken.size + (end != NULL));
	return taken;
}

struct bytes text_take_line(struct bytes *text)
{
	struct bytes line = { text->data, 0 };

	while (line.size < text->size && line.data[line.size] != '\n' &&
	       line.data[line.size] != '\r')
		line.size++;
	*text = text_after(*text, line.size);
	*text = text_after(*text, text_starts_with(*text, "\r\n") ? 2 : text->size > 0);
	return line;
}

struct bytes text_take_word(struct bytes *text)
{
	size_t start = 0, end;

	while (start < text->size && (uint8_t)text->data[start] <= ' ')
		start++;
	for (end = start; end < text->size && (uint8_t)text->data[end] > ' ';)
		end++;
	struct bytes word = { text->data + start, end - start };

	*text = text_after(*text, end);
	return word;
}

bool text_same(struct bytes a, struct bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

bool text_equals(struct bytes text, const char *string)
{
	return text.size == strlen(string) && text_starts_with(text, string);
}

bool text_starts_with(struct bytes text, const char *prefix)
{
	size_t size = strlen(prefix);

	return !size || (text.size >= size && !memcmp(text.data, prefix, size));
}

bool text_ends_with(struct bytes text, const char *suffix)
{
	size_t size = strlen(suffix);

	return text.size >= size && text_starts_with(text_after(text, text.size - size), suffix);
}

bool text_is_one_of(struct bytes text, const char *words)
{
	if (!text.size || !text.data[0])
		return false;
	for (const char *at = words; (at = strchr(at, text.data[0])); at++)
		if ((at == words || at[-1] == ' ') &&
		    (size_t)(strchrnul(at, ' ') - at) == text.size &&
		    !memcmp(at, text.data, text.size))
			return true;
	return false;
}

bool text_contains(struct bytes text, const char *part)
{
	return text.size && memmem(text.data, text.size, part, strlen(part));
}

static bool is_in(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

size_t text_count_leading(struct bytes text, const char *set)
{
	size_t size = 0;

	while (size < text.size && is_in(text.data[size], set))
		size++;
	return size;
}

int64_t text_to_number(struct bytes text)
{
	int64_t number = 0;

	for (size_t i = 0; i < text.size; i++)
		if (text.data[i] < '0' || text.data[i] > '9' ||
		    __builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, text.data[i] - '0', &number))
			return UNKNOWN;
	return text.size ? number : UNKNOWN;
}

bool text_to_hex(struct bytes text, uint64_t *result)
{
	static const char digits[] = "0123456789abcdefABCDEF";

	*result = 0;
	for (size_t i = 0; i < text.size; i++) {
		const char *digit = memchr(digits, text.data[i], sizeof(digits) - 1);

		if (!digit)
			return false;
		*result = *result << 4 | (uint64_t)(digit - digits - (digit - digits < 16 ? 0 : 6));
	}
	return text.size && text.size <= 16;
}

struct bytes text_without_suffix(struct bytes text, const char *suffix)
{
	if (text_ends_with(text, suffix))
		text.size -= strlen(suffix);
	return text;
}

struct bytes text_trim(struct bytes text, const char *set)
{
	while (text.size && is_in(text.data[text.size - 1], set))
		text.size--;
	return text.size ? text_after(text, text_count_leading(text, set)) : text;
}

struct bytes text_basename(struct bytes path)
{
	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	const char *slash = path.size > 1 ? memrchr(path.data, '/', path.size) : NULL;

	return slash ? text_after(path, (size_t)(slash + 1 - path.data)) : path;
}

static bool is_alike(char a, char b)
{
	return (a == '_' ? '-' : tolower((uint8_t)a)) == (b == '_' ? '-' : tolower((uint8_t)b));
}

int64_t text_distance(struct bytes text, const char *name)
{
	int64_t rows[3][64] = { 0 };
	size_t length = strnlen(name, ARRAY_SIZE(rows[0]) - 1);

	for (size_t j = 0; j <= length; j++)
		rows[0][j] = (int64_t)j;
	for (size_t i = 1; i <= text.size; i++) {
		int64_t *row = rows[i % 3], *last = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = (int64_t)i;
		for (size_t j = 1; j <= length; j++) {
			row[j] = min64(last[j - 1] + !is_alike(text.data[i - 1], name[j - 1]),
				       min64(last[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && is_alike(text.data[i - 1], name[j - 2]) &&
			    is_alike(text.data[i - 2], name[j - 1]))
				row[j] = min64(row[j], older[j - 2] + 1);
		}
	}
	return rows[text.size % 3][length];
}

uint64_t text_hash(struct bytes text)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < text.size; i++)
		hash = (hash ^ (uint8_t)text.data[i]) * UINT64_C(0x100000001b3);
	return hash;
}
