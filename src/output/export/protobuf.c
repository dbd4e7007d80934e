#include "output/export/protobuf.h"

#include "base/text.h"

enum wire_type {
	WIRE_VARINT,
	WIRE_FIXED_64,
	WIRE_SIZED
};

static void append_tag(struct buffer *out, int field, enum wire_type type)
{
	buffer_append_varint(out, (uint64_t)field << 3 | type);
}

void protobuf_number(struct buffer *out, int field, uint64_t value)
{
	append_tag(out, field, WIRE_VARINT);
	buffer_append_varint(out, value);
}

void protobuf_double(struct buffer *out, int field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	append_tag(out, field, WIRE_FIXED_64);
	buffer_append_le(out, bits, sizeof(bits));
}

void protobuf_text(struct buffer *out, int field, struct bytes text)
{
	size_t begun = protobuf_begin(out, field);

	while (text.size) {
		const char *start = text.data;

		if (text_take_character(&text) == TEXT_INVALID)
			buffer_append_string(out, "\ufffd");
		else
			buffer_append(out, start, (size_t)(text.data - start));
	}
	protobuf_end(out, begun);
}

size_t protobuf_begin(struct buffer *out, int field)
{
	append_tag(out, field, WIRE_SIZED);
	return out->size;
}

/* The size belongs before the contents, so it is written after them and then moved. */
void protobuf_end(struct buffer *out, size_t begun)
{
	char varint[10];
	size_t size = out->size - begun;

	buffer_append_varint(out, size);
	size_t width = out->size - begun - size;
	char *start = out->data + begun;

	memcpy(varint, start + size, width);
	memmove(start + width, start, size);
	memcpy(start, varint, width);
}
