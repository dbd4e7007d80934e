/* A compilation unit in .debug_info, and its entries. */
#pragma once

#include "symbols/dwarf/value.h"

/* The attributes that we use. */
enum field {
	FIELD_OTHER,
	FIELD_NAME,
	FIELD_LINKAGE_NAME,
	FIELD_ORIGIN, /* the abstract instance, or else the declaration */
	FIELD_LOW_PC,
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_DECLARED_FILE,
	FIELD_CALL_FILE,
	FIELD_CALL_LINE,
	FIELD_LINE_TABLE,
	FIELD_FOLDER,
	FIELD_STRINGS_BASE,
	FIELD_ADDRESSES_BASE,
	FIELD_RANGES_BASE,
	FIELD_SPLIT_NAME,
	FIELD_SPLIT_ID,
	FIELD_SPLIT_RANGES_BASE,
	FIELD_COUNT
};

struct debug_entry {
	uint32_t tag; /* 0 for the end of a list of children */
	bool has_children;
	struct value fields[FIELD_COUNT];
};

struct abbreviation {
	uint64_t code;
	uint32_t tag;
	uint32_t first_attribute, attribute_count;
	bool has_children;
};

struct attribute {
	int64_t constant;
	uint16_t form;
	uint8_t field;
};

struct unit {
	uint64_t offset, first_entry, end;
	struct encoding encoding;
	uint64_t base_address, strings_base, addresses_base, ranges_base;
	struct value line_table, folder;
	uint64_t split_id; /* which a skeleton shares with its unit in a .dwo; or 0 */

	/* They are decoded only as far as they are needed. */
	uint64_t first_abbreviation, next_abbreviation;
	VECTOR(struct abbreviation) abbreviations;
	VECTOR(struct attribute) attributes;
};

/*
 * Reads the header at `offset`, and the unit's own entry, whose tag is 0 if we cannot read it.
 * False if there is no telling where the next unit starts.
 */
bool unit_init(struct unit *unit, struct debug_sections *sections, uint64_t offset,
	       struct debug_entry *root);
/* Frees all that it holds. It can still be used, and then reads that again. */
void unit_forget(struct unit *unit);
size_t unit_bytes(const struct unit *unit);

/* Reads the entry at `*offset`, and moves that past it. False if it is damaged. */
bool unit_take_entry(struct unit *unit, struct debug_sections *sections, uint64_t *offset,
		     struct debug_entry *entry);

/* Empty if the value is no string. */
struct bytes unit_string(const struct unit *unit, struct debug_sections *sections,
			 struct value value);
/* 0 if the value is no address. */
uint64_t unit_address(const struct unit *unit, struct debug_sections *sections, struct value value);
/* The offset of the entry that a value refers to, or 0. */
uint64_t unit_reference(const struct unit *unit, struct value value);
