/*
 * A value can be quoted and escaped in too many ways to list. So it is also compared in a normal
 * form, in which escapes are undone, quotes and backslashes are gone, and all blanks are alike.
 */
#include "privacy/by_value.h"

#include "base/units.h"

#define START_SIZE 6
#define SHORTEST_LINE 16
#define MOST_BYTES (64 * MIB)
/* Text that costs more than this to search is made to be slow, and is hidden instead. */
#define WORK_PER_BYTE 256
#define ESCAPE_SIGNS "\\%&"

void secret_values_deinit(struct secret_values *values)
{
	strings_deinit(&values->values);
	strings_deinit(&values->patterns);
	map_deinit(&values->sizes_by_start);
	vector_deinit(&values->sizes);
}

/* The character that an escape stands for, and its size. */
struct escape {
	uint32_t character;
	size_t size;
	bool is_unicode;
};

static bool read_hex(struct bytes text, size_t skipped, size_t digits, uint64_t *result)
{
	return text.size >= skipped + digits &&
	       text_to_hex((struct bytes){ text.data + skipped, digits }, result);
}

static struct escape backslash_escape(struct bytes text)
{
	uint64_t code, low;

	if (text.data[1] == 'x' && read_hex(text, 2, 2, &code))
		return (struct escape){ (uint32_t)code, 4 };
	if (is_in(text.data[1], "0123") && read_hex(text, 1, 3, &code) && !(code & 0x88))
		return (struct escape){
			(uint32_t)(code >> 8 << 6 | (code >> 4 & 7) << 3 | (code & 7)), 4
		};
	if (text.data[1] != 'u' || !read_hex(text, 2, 4, &code))
		return (struct escape){ is_in(text.data[1], "nrt") ? ' ' : (uint8_t)text.data[1],
					2 };
	if (code >> 10 == 0xd800 >> 10 && text_starts_with(text_after(text, 6), "\\u") &&
	    read_hex(text, 8, 4, &low))
		return (struct escape){
			(uint32_t)(0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff))), 12, true
		};
	return (struct escape){ (uint32_t)code, 6, true };
}

static struct escape escape_at(struct bytes text)
{
	static const char *const entities[] = { "&&amp;",   "<&lt;",   ">&gt;",
						"\"&quot;", "'&apos;", "'&#39;" };

	if (*text.data == '\\' && text.size > 1)
		return backslash_escape(text);
	if (is_known(percent_escape_at(text)))
		return (struct escape){ (uint32_t)percent_escape_at(text), 3 };
	for (size_t i = 0; *text.data == '&' && i < ARRAY_SIZE(entities); i++)
		if (text_starts_with(text, entities[i] + 1))
			return (struct escape){ (uint8_t)entities[i][0], strlen(entities[i] + 1) };
	return (struct escape){ (uint8_t)*text.data, 1 };
}

/* Undoes the escapes that start with one of `signs`. */
static void normalize(struct bytes text, const char *signs, struct decoded_text *out)
{
	for (size_t at = 0; at < text.size;) {
		struct escape escape = is_in(text.data[at], signs)
					       ? escape_at(text_after(text, at))
					       : (struct escape){ (uint8_t)text.data[at], 1 };
		char bytes[UTF8_LONGEST] = { (char)escape.character };
		const char *end = escape.is_unicode ? utf8_put(bytes, escape.character) : bytes + 1;

		if (!*bytes || is_in(*bytes, BLANKS "+")) {
			if (out->bytes.size && out->bytes.data[out->bytes.size - 1] != ' ')
				decoded_text_put(out, ' ', at, escape.size);
		} else if (!is_in(*bytes, QUOTES "\\")) {
			for (const char *byte = bytes; byte < end; byte++)
				decoded_text_put(out, *byte, at, escape.size);
		}
		at += escape.size;
	}
}

/* START_SIZE bytes, in two loads. */
static uint64_t start_of(const char *text)
{
	uint32_t low;
	uint16_t high;

	memcpy(&low, text, sizeof(low));
	memcpy(&high, text + sizeof(low), sizeof(high));
	return (uint64_t)high << 32 | low;
}

static uint16_t hash_of(uint64_t start)
{
	return (uint16_t)(start * UINT64_C(0x9e3779b97f4a7c15) >> 48);
}

static void add_pattern(struct secret_values *values, struct bytes pattern)
{
	if (pattern.size < START_SIZE)
		return;
	uint64_t start = start_of(pattern.data);
	uint32_t first = map_get(&values->sizes_by_start, start);

	strings_intern(&values->patterns, pattern);
	values->has_blanks |= text_contains(pattern, " ");
	for (uint32_t i = first; i != NO_ID; i = values->sizes.items[i].next)
		if (values->sizes.items[i].size == pattern.size)
			return;
	struct pattern_size size = { (uint32_t)pattern.size, first };

	map_put(&values->sizes_by_start, start, (uint32_t)vector_push(&values->sizes, size));
	values->may_start[hash_of(start) / 64] |= UINT64_C(1) << hash_of(start) % 64;
}

static void add_normal_form(struct secret_values *values, struct bytes value, const char *signs)
{
	AUTO(decoded_text_deinit) struct decoded_text normal = { 0 };

	normalize(value, signs, &normal);
	add_pattern(values, text_without_suffix(buffer_bytes(&normal.bytes), " "));
}

/* The digits that depend on the value alone, if `skipped` bits of it share one with what precedes.
 */
static void add_base64(struct secret_values *values, struct bytes value, size_t skipped)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	AUTO(buffer_deinit) struct buffer encoded = { 0 };

	for (size_t bit = skipped; bit + 6 <= value.size * 8; bit += 6) {
		unsigned pair = (unsigned)(uint8_t)value.data[bit / 8] << 8 |
				(uint8_t)value.data[(bit + 5) / 8];

		buffer_append_byte(&encoded, digits[pair >> (10 - bit % 8) & 63]);
	}
	add_pattern(values, buffer_bytes(&encoded));
}

void secret_values_add(struct secret_values *values, struct bytes value)
{
	value = text_trim(value, BLANKS);
	if (!value.size || values->is_closed || strings_find(&values->values, value) != NO_ID)
		return;
	values->is_full |= values->values.text.size + values->patterns.text.size > MOST_BYTES;
	if (values->is_full)
		return;
	strings_intern(&values->values, value);
	if (value.size < LONG_VALUE)
		return;
	add_pattern(values, value);
	/* What looks like an escape in the value has itself been escaped in the text, or has not.
	 */
	add_normal_form(values, value, "");
	add_normal_form(values, value, "\\");
	add_normal_form(values, value, "%&");
	add_normal_form(values, value, ESCAPE_SIGNS);
	for (size_t skipped = 0; skipped < 6; skipped += 2)
		add_base64(values, value, skipped);
	for (struct bytes rest = value; rest.size;) {
		struct bytes line = text_trim(text_take_until(&rest, '\n'), BLANKS);

		/* The lines around a private key are also those around a certificate. */
		if (line.size >= SHORTEST_LINE && !text_starts_with(line, "-----"))
			add_pattern(values, line);
	}
}

static void mark_patterns(const struct secret_values *values, struct marked_text text)
{
	int64_t work_left = WORK_PER_BYTE * (int64_t)text.list.size;

	for (struct bytes rest = text.list; rest.size >= START_SIZE; rest = text_after(rest, 1)) {
		uint64_t start = start_of(rest.data);

		if (!(values->may_start[hash_of(start) / 64] >> hash_of(start) % 64 & 1))
			continue;
		for (uint32_t i = map_get(&values->sizes_by_start, start); i != NO_ID;
		     i = values->sizes.items[i].next) {
			struct bytes candidate = { rest.data, values->sizes.items[i].size };

			if (candidate.size > rest.size)
				continue;
			if (strings_find(&values->patterns, candidate) != NO_ID)
				mark(text, candidate);
			work_left -= (int64_t)candidate.size;
		}
		if (work_left < 0) {
			mark(text, rest);
			return;
		}
	}
}

static bool has_any_of(struct bytes text, const char *set)
{
	for (; *set; set++)
		if (memchr(text.data, *set, text.size))
			return true;
	return false;
}

void mark_long_values(const struct secret_values *values, struct marked_text text)
{
	AUTO(decoded_text_deinit) struct decoded_text normal = { 0 };

	if (values->is_full)
		mark(text, text.list);
	if (values->is_full || !values->sizes.count)
		return;
	mark_patterns(values, text);
	if (!values->has_blanks && !has_any_of(text.list, QUOTES ESCAPE_SIGNS))
		return;
	normalize(text.list, ESCAPE_SIGNS, &normal);
	mark_patterns(values, decoded_text_finish(&normal));
	decoded_text_mark_source(&normal, text, text.list);
}

static void mark_if_known(const struct secret_values *values, struct marked_text text,
			  struct bytes part)
{
	if (part.size < LONG_VALUE && strings_find(&values->values, part) != NO_ID)
		mark(text, part);
}

void mark_whole_value(const struct secret_values *values, struct marked_text text,
		      struct bytes word)
{
	if (!values->values.ends.count)
		return;
	mark_if_known(values, text, word);
	if (word.size > 2 && word.data[0] == '-' && word.data[1] != '-')
		mark_if_known(values, text, text_after(word, 2));
	for (size_t size = 1; size < LONG_VALUE && size < word.size; size++)
		if (word.data[word.size - size - 1] == '=')
			mark_if_known(values, text, text_after(word, word.size - size));
}

void mark_cut_value(const struct secret_values *values, struct marked_text text, struct bytes part)
{
	for (; part.size >= LONG_VALUE; part = text_after(part, 1))
		for (string_id id = 0; id < values->values.ends.count; id++) {
			struct bytes value = strings_get(&values->values, id);

			if (value.size > part.size && !memcmp(value.data, part.data, part.size))
				mark(text, part);
		}
}
