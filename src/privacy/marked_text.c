#include "privacy/marked_text.h"

#include "privacy/mask.h"

void marked_text_append(struct buffer *out, struct marked_text text)
{
	for (size_t at = 0, size = text.list.size; at < size;) {
		const bool *secret = memchr(text.is_secret + at, true, size - at);
		size_t start = secret ? (size_t)(secret - text.is_secret) : size;

		buffer_append(out, text.list.data + at, start - at);
		for (at = start; at < size && text.is_secret[at] && text.list.data[at];)
			at++;
		if (at > start)
			buffer_append_string(out, MASK);
		else if (at < size)
			buffer_append_byte(out, text.list.data[at++]);
	}
}

void decoded_text_deinit(struct decoded_text *decoded)
{
	buffer_deinit(&decoded->bytes);
	vector_deinit(&decoded->origins);
	free(decoded->is_secret);
}

void decoded_text_put(struct decoded_text *decoded, char byte, size_t offset, size_t size)
{
	buffer_append_byte(&decoded->bytes, byte);
	vector_push(&decoded->origins,
		    (struct origin){ (uint32_t)offset, (uint32_t)(offset + size) });
}

struct marked_text decoded_text_finish(struct decoded_text *decoded)
{
	if (!decoded->bytes.size || decoded->bytes.data[decoded->bytes.size - 1])
		decoded_text_put(decoded, '\0', 0, 0);
	decoded->is_secret = xcalloc(decoded->bytes.size, sizeof(bool));
	return (struct marked_text){ buffer_bytes(&decoded->bytes), decoded->is_secret };
}

void decoded_text_mark_source(const struct decoded_text *decoded, struct marked_text text,
			      struct bytes source)
{
	const struct origin *origins = decoded->origins.items;
	bool follows_secret = false;

	for (size_t i = 0; i < decoded->bytes.size; i++) {
		bool is_secret = decoded->is_secret[i] && decoded->bytes.data[i];
		/* Quotes inside a secret are part of it. */
		uint32_t start = follows_secret ? origins[i - 1].start : origins[i].start;

		if (is_secret)
			mark(text, between(source.data + start, source.data + origins[i].end));
		follows_secret = is_secret;
	}
}

int64_t percent_escape_at(struct bytes text)
{
	uint64_t byte;

	if (text.size < 3 || *text.data != '%' ||
	    !text_to_hex((struct bytes){ text.data + 1, 2 }, &byte) || !byte)
		return UNKNOWN;
	return (int64_t)byte;
}
