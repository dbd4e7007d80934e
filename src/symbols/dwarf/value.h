/* The values of DWARF's attributes, in all the forms of versions 2 to 5. */
#pragma once

#include "symbols/dwarf/sections.h"

enum value_class {
	VALUE_NONE, /* absent, or of no use to us */
	VALUE_NUMBER,
	VALUE_ADDRESS,
	VALUE_INDEXED_ADDRESS,
	VALUE_STRING, /* at an offset in a section */
	VALUE_INDEXED_STRING,
	VALUE_INDEXED_LIST,
	VALUE_IN_UNIT, /* a reference to an entry, by its offset in its unit */
	VALUE_IN_FILE, /* the same, by its offset in .debug_info */
};

struct value {
	uint64_t number;
	enum value_class class;
	enum debug_section section; /* of a string */
};

/* How a unit or a line table is written. */
struct encoding {
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

/* A cursor that knows where in its section it is. */
struct debug_cursor {
	struct cursor bytes;
	enum debug_section section;
	uint64_t end;
};

struct debug_cursor debug_cursor_at(struct debug_sections *sections, enum debug_section section,
				    uint64_t offset, uint64_t size);

static inline uint64_t debug_cursor_offset(const struct debug_cursor *cursor)
{
	return cursor->end - cursor->bytes.left;
}

/* Takes the length and version that a unit or a line table starts with. Returns where it ends. */
uint64_t debug_take_start(struct debug_cursor *cursor, struct encoding *encoding);
/* DWARF's signed LEB128, which is not the zig-zag form. */
int64_t debug_take_signed(struct cursor *cursor);
/* A form that is unknown fails the cursor. */
struct value debug_take_value(struct debug_cursor *cursor, struct encoding encoding, uint64_t form);
