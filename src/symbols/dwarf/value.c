#include "symbols/dwarf/value.h"

#include <dwarf.h>

/* Besides a number of bytes. */
enum width {
	WIDTH_NOTHING = 32,
	WIDTH_UNSIGNED,
	WIDTH_SIGNED,
	WIDTH_OFFSET,
	WIDTH_ADDRESS,
	WIDTH_STRING,
};

struct form {
	uint8_t width; /* 0 if there is no such form */
	uint8_t class;
	uint8_t section;
	bool is_block; /* so that many bytes follow */
};

static const struct form forms[] = {
	[DW_FORM_addr] = { WIDTH_ADDRESS, VALUE_ADDRESS },
	[DW_FORM_addrx] = { WIDTH_UNSIGNED, VALUE_INDEXED_ADDRESS },
	[DW_FORM_addrx1] = { 1, VALUE_INDEXED_ADDRESS },
	[DW_FORM_addrx2] = { 2, VALUE_INDEXED_ADDRESS },
	[DW_FORM_addrx3] = { 3, VALUE_INDEXED_ADDRESS },
	[DW_FORM_addrx4] = { 4, VALUE_INDEXED_ADDRESS },
	[DW_FORM_block] = { WIDTH_UNSIGNED, .is_block = true },
	[DW_FORM_block1] = { 1, .is_block = true },
	[DW_FORM_block2] = { 2, .is_block = true },
	[DW_FORM_block4] = { 4, .is_block = true },
	[DW_FORM_exprloc] = { WIDTH_UNSIGNED, .is_block = true },
	[DW_FORM_data1] = { 1, VALUE_NUMBER },
	[DW_FORM_data2] = { 2, VALUE_NUMBER },
	[DW_FORM_data4] = { 4, VALUE_NUMBER },
	[DW_FORM_data8] = { 8, VALUE_NUMBER },
	[DW_FORM_data16] = { 16 },
	[DW_FORM_sdata] = { WIDTH_SIGNED, VALUE_NUMBER },
	[DW_FORM_udata] = { WIDTH_UNSIGNED, VALUE_NUMBER },
	[DW_FORM_implicit_const] = { WIDTH_NOTHING, VALUE_NUMBER },
	[DW_FORM_sec_offset] = { WIDTH_OFFSET, VALUE_NUMBER },
	[DW_FORM_flag] = { 1 },
	[DW_FORM_flag_present] = { WIDTH_NOTHING },
	[DW_FORM_string] = { WIDTH_STRING, VALUE_STRING },
	[DW_FORM_strp] = { WIDTH_OFFSET, VALUE_STRING, DEBUG_STR },
	[DW_FORM_line_strp] = { WIDTH_OFFSET, VALUE_STRING, DEBUG_LINE_STR },
	[DW_FORM_strp_sup] = { WIDTH_OFFSET },
	[DW_FORM_strx] = { WIDTH_UNSIGNED, VALUE_INDEXED_STRING },
	[DW_FORM_strx1] = { 1, VALUE_INDEXED_STRING },
	[DW_FORM_strx2] = { 2, VALUE_INDEXED_STRING },
	[DW_FORM_strx3] = { 3, VALUE_INDEXED_STRING },
	[DW_FORM_strx4] = { 4, VALUE_INDEXED_STRING },
	[DW_FORM_ref1] = { 1, VALUE_IN_UNIT },
	[DW_FORM_ref2] = { 2, VALUE_IN_UNIT },
	[DW_FORM_ref4] = { 4, VALUE_IN_UNIT },
	[DW_FORM_ref8] = { 8, VALUE_IN_UNIT },
	[DW_FORM_ref_udata] = { WIDTH_UNSIGNED, VALUE_IN_UNIT },
	[DW_FORM_ref_addr] = { WIDTH_OFFSET, VALUE_IN_FILE },
	[DW_FORM_ref_sig8] = { 8 },
	[DW_FORM_ref_sup4] = { 4 },
	[DW_FORM_ref_sup8] = { 8 },
	[DW_FORM_loclistx] = { WIDTH_UNSIGNED },
	[DW_FORM_rnglistx] = { WIDTH_UNSIGNED, VALUE_INDEXED_LIST },
};

static struct form form_of(uint64_t code, struct encoding encoding)
{
	if (code == DW_FORM_ref_addr && encoding.version == 2)
		return (struct form){ WIDTH_ADDRESS, VALUE_IN_FILE };
	if (code < ARRAY_SIZE(forms))
		return forms[code];
	/* These lead into other files. */
	if (code == DW_FORM_GNU_ref_alt || code == DW_FORM_GNU_strp_alt)
		return (struct form){ WIDTH_OFFSET };
	if (code == DW_FORM_GNU_addr_index || code == DW_FORM_GNU_str_index)
		return forms[code == DW_FORM_GNU_addr_index ? DW_FORM_addrx : DW_FORM_strx];
	return (struct form){ 0 };
}

struct debug_cursor debug_cursor_at(struct debug_sections *sections, enum debug_section section,
				    uint64_t offset, uint64_t size)
{
	struct cursor bytes = debug_read(sections, section, offset, size);

	return (struct debug_cursor){ bytes, section, offset + bytes.left };
}

uint64_t debug_take_start(struct debug_cursor *cursor, struct encoding *encoding)
{
	uint64_t length = cursor_le(&cursor->bytes, 4), end;

	encoding->offset_size = length == UINT32_MAX ? 8 : 4;
	if (length == UINT32_MAX)
		length = cursor_le(&cursor->bytes, 8);
	cursor->bytes.failed |= __builtin_add_overflow(debug_cursor_offset(cursor), length, &end);
	encoding->version = (uint16_t)cursor_le(&cursor->bytes, 2);
	return end;
}

int64_t debug_take_signed(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_varint(cursor);
	size_t bits = 7 * (before - cursor->left);

	if (bits && bits < 64 && value >> (bits - 1))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

static uint64_t take_number(struct cursor *cursor, struct encoding encoding, uint8_t width)
{
	switch (width) {
	case 0:
		cursor->failed = true;
		return 0;
	case 16:
		cursor_bytes(cursor, width);
		return 0;
	case WIDTH_NOTHING:
		return 0;
	case WIDTH_UNSIGNED:
		return cursor_varint(cursor);
	case WIDTH_SIGNED:
		return (uint64_t)debug_take_signed(cursor);
	case WIDTH_OFFSET:
		return cursor_le(cursor, encoding.offset_size);
	case WIDTH_ADDRESS:
		return cursor_le(cursor, encoding.address_size);
	default:
		return cursor_le(cursor, width);
	}
}

struct value debug_take_value(struct debug_cursor *cursor, struct encoding encoding, uint64_t form)
{
	struct cursor *bytes = &cursor->bytes;
	struct form how = form_of(form == DW_FORM_indirect ? cursor_varint(bytes) : form, encoding);

	if (how.width == WIDTH_STRING) {
		struct value string = { debug_cursor_offset(cursor), VALUE_STRING,
					cursor->section };

		cursor_bytes(bytes,
			     1 + (bytes->left ? strnlen((const char *)bytes->at, bytes->left) : 0));
		return string;
	}
	uint64_t number = take_number(bytes, encoding, how.width);

	if (how.is_block)
		cursor_bytes(bytes, number);
	return (struct value){ number, how.class, how.section };
}
