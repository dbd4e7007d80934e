#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#include "base/units.h"

#define LONGEST_HEADER 64
#define LONGEST_ABBREVIATION 512
#define MOST_ABBREVIATIONS 16384
/* An entry is longer only if it holds a string or a constant that is. */
#define USUAL_ENTRY 256
#define LONGEST_ENTRY (256 * KIB)

#define ENTRY_NS 30
#define ATTRIBUTE_NS 12

static enum field field_of(uint64_t attribute)
{
	static const uint8_t fields[] = {
		[DW_AT_name] = FIELD_NAME,
		[DW_AT_linkage_name] = FIELD_LINKAGE_NAME,
		[DW_AT_abstract_origin] = FIELD_ORIGIN,
		[DW_AT_specification] = FIELD_ORIGIN,
		[DW_AT_low_pc] = FIELD_LOW_PC,
		[DW_AT_high_pc] = FIELD_HIGH_PC,
		[DW_AT_ranges] = FIELD_RANGES,
		[DW_AT_decl_file] = FIELD_DECLARED_FILE,
		[DW_AT_call_file] = FIELD_CALL_FILE,
		[DW_AT_call_line] = FIELD_CALL_LINE,
		[DW_AT_stmt_list] = FIELD_LINE_TABLE,
		[DW_AT_comp_dir] = FIELD_FOLDER,
		[DW_AT_str_offsets_base] = FIELD_STRINGS_BASE,
		[DW_AT_addr_base] = FIELD_ADDRESSES_BASE,
		[DW_AT_rnglists_base] = FIELD_RANGES_BASE,
		[DW_AT_dwo_name] = FIELD_SPLIT_NAME,
	};
	static const struct {
		uint16_t attribute;
		uint8_t field;
	} extensions[] = {
		{ DW_AT_MIPS_linkage_name, FIELD_LINKAGE_NAME },
		{ DW_AT_GNU_addr_base, FIELD_ADDRESSES_BASE },
		{ DW_AT_GNU_dwo_name, FIELD_SPLIT_NAME },
		{ DW_AT_GNU_dwo_id, FIELD_SPLIT_ID },
		{ DW_AT_GNU_ranges_base, FIELD_SPLIT_RANGES_BASE },
	};

	if (attribute < ARRAY_SIZE(fields))
		return fields[attribute];
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (extensions[i].attribute == attribute)
			return extensions[i].field;
	return FIELD_OTHER;
}

/* False at the end of the table. */
static bool add_abbreviation(struct unit *unit, struct debug_sections *sections)
{
	struct debug_cursor cursor = debug_cursor_at(sections, DEBUG_ABBREV,
						     unit->next_abbreviation, LONGEST_ABBREVIATION);
	struct cursor *bytes = &cursor.bytes;
	struct abbreviation added = { cursor_varint(bytes) };

	if (!added.code || unit->abbreviations.count == MOST_ABBREVIATIONS)
		return false;
	added.tag = (uint32_t)cursor_varint(bytes);
	added.has_children = cursor_le(bytes, 1);
	added.first_attribute = (uint32_t)unit->attributes.count;
	for (;; added.attribute_count++) {
		uint64_t name = cursor_varint(bytes), form = cursor_varint(bytes);

		if (!form)
			break;
		vector_push(&unit->attributes,
			    (struct attribute){
				    form == DW_FORM_implicit_const ? debug_take_signed(bytes) : 0,
				    (uint16_t)form, (uint8_t)field_of(name) });
	}
	debug_charge(sections, ENTRY_NS + (int64_t)added.attribute_count * ATTRIBUTE_NS);
	if (bytes->failed) {
		unit->attributes.count = added.first_attribute;
		return false;
	}
	vector_push(&unit->abbreviations, added);
	unit->next_abbreviation = debug_cursor_offset(&cursor);
	return true;
}

/* Compilers number them from 1, in order. */
static const struct abbreviation *find_abbreviation(struct unit *unit,
						    struct debug_sections *sections, uint64_t code)
{
	if (code <= unit->abbreviations.count && unit->abbreviations.items[code - 1].code == code)
		return &unit->abbreviations.items[code - 1];
	debug_charge(sections, (int64_t)unit->abbreviations.count);
	for (size_t i = 0; i < unit->abbreviations.count || add_abbreviation(unit, sections); i++)
		if (unit->abbreviations.items[i].code == code)
			return &unit->abbreviations.items[i];
	return NULL;
}

static bool take_entry(struct unit *unit, struct debug_sections *sections,
		       struct debug_cursor *cursor, struct debug_entry *entry)
{
	uint64_t code = cursor_varint(&cursor->bytes);
	const struct abbreviation *abbreviation =
		code ? find_abbreviation(unit, sections, code) : NULL;

	*entry = (struct debug_entry){ 0 };
	debug_charge(sections, ENTRY_NS);
	if (!abbreviation)
		return !code && !cursor->bytes.failed;
	entry->tag = abbreviation->tag;
	entry->has_children = abbreviation->has_children;
	for (uint32_t i = 0; i < abbreviation->attribute_count; i++) {
		struct attribute attribute =
			unit->attributes.items[abbreviation->first_attribute + i];
		struct value *value = &entry->fields[attribute.field];

		*value = debug_take_value(cursor, unit->encoding, attribute.form);
		value->number += (uint64_t)attribute.constant;
	}
	debug_charge(sections, (int64_t)abbreviation->attribute_count * ATTRIBUTE_NS);
	return !cursor->bytes.failed;
}

bool unit_take_entry(struct unit *unit, struct debug_sections *sections, uint64_t *offset,
		     struct debug_entry *entry)
{
	if (*offset < unit->first_entry || *offset >= unit->end)
		return false;
	for (int64_t size = USUAL_ENTRY; size <= LONGEST_ENTRY; size *= 32) {
		struct debug_cursor cursor =
			debug_cursor_at(sections, DEBUG_INFO, *offset,
					(uint64_t)min64(size, (int64_t)(unit->end - *offset)));

		if (take_entry(unit, sections, &cursor, entry)) {
			*offset = debug_cursor_offset(&cursor);
			return true;
		}
	}
	return false;
}

/* False for a unit that has no code, or that we cannot read. */
static bool take_header(struct unit *unit, struct debug_cursor *cursor)
{
	struct encoding *encoding = &unit->encoding;
	uint64_t type = DW_UT_compile;

	if (encoding->version == 5) {
		type = cursor_le(&cursor->bytes, 1);
		encoding->address_size = (uint8_t)cursor_le(&cursor->bytes, 1);
	}
	unit->first_abbreviation = cursor_le(&cursor->bytes, encoding->offset_size);
	unit->next_abbreviation = unit->first_abbreviation;
	if (encoding->version < 5)
		encoding->address_size = (uint8_t)cursor_le(&cursor->bytes, 1);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->split_id = cursor_le(&cursor->bytes, 8);
	return !cursor->bytes.failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8) &&
	       (type == DW_UT_compile || type == DW_UT_partial || unit->split_id);
}

bool unit_init(struct unit *unit, struct debug_sections *sections, uint64_t offset,
	       struct debug_entry *root)
{
	struct debug_cursor cursor = debug_cursor_at(sections, DEBUG_INFO, offset, LONGEST_HEADER);

	*unit = (struct unit){ offset };
	unit->first_entry = unit->end = debug_take_start(&cursor, &unit->encoding);
	debug_charge(sections, ENTRY_NS);
	if (cursor.bytes.failed || unit->end > sections->copies[DEBUG_INFO].size)
		return false;
	if (take_header(unit, &cursor))
		unit->first_entry = debug_cursor_offset(&cursor);
	offset = unit->first_entry;
	if (!unit_take_entry(unit, sections, &offset, root))
		*root = (struct debug_entry){ 0 };
	unit->strings_base = root->fields[FIELD_STRINGS_BASE].number;
	unit->addresses_base = root->fields[FIELD_ADDRESSES_BASE].number;
	unit->ranges_base = root->fields[FIELD_RANGES_BASE].number;
	unit->base_address = unit_address(unit, sections, root->fields[FIELD_LOW_PC]);
	unit->line_table = root->fields[FIELD_LINE_TABLE];
	unit->folder = root->fields[FIELD_FOLDER];
	unit->split_id = unit->split_id ?: root->fields[FIELD_SPLIT_ID].number;
	unit_forget(unit);
	return true;
}

void unit_forget(struct unit *unit)
{
	vector_deinit(&unit->abbreviations);
	vector_deinit(&unit->attributes);
	unit->next_abbreviation = unit->first_abbreviation;
}

size_t unit_bytes(const struct unit *unit)
{
	return unit->abbreviations.count * sizeof(struct abbreviation) +
	       unit->attributes.count * sizeof(struct attribute);
}

struct bytes unit_string(const struct unit *unit, struct debug_sections *sections,
			 struct value value)
{
	if (value.class == VALUE_STRING)
		return debug_read_string(sections, value.section, value.number);
	if (value.class != VALUE_INDEXED_STRING)
		return bytes_of("");
	size_t size = unit->encoding.offset_size;
	struct cursor slot = debug_read(sections, DEBUG_STR_OFFSETS,
					unit->strings_base + value.number * size, size);
	uint64_t offset = cursor_le(&slot, size);

	return slot.failed ? bytes_of("") : debug_read_string(sections, DEBUG_STR, offset);
}

uint64_t unit_address(const struct unit *unit, struct debug_sections *sections, struct value value)
{
	if (value.class != VALUE_INDEXED_ADDRESS)
		return value.class == VALUE_ADDRESS ? value.number : 0;
	size_t size = unit->encoding.address_size;
	struct cursor slot =
		debug_read(sections, DEBUG_ADDR, unit->addresses_base + value.number * size, size);

	return cursor_le(&slot, size);
}

uint64_t unit_reference(const struct unit *unit, struct value value)
{
	if (value.class == VALUE_IN_UNIT)
		return unit->offset + value.number;
	return value.class == VALUE_IN_FILE ? value.number : 0;
}
