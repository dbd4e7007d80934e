#include "symbols/dwarf/ranges.h"

#include <dwarf.h>

#include "base/containers/map.h"

#define LONGEST_LIST 131072
#define LONGEST_ITEM 32
/* How many ranges may start within a function before an address that is in none of them. */
#define LONGEST_SEARCH 16384

#define ITEM_NS 40
#define SORTED_RANGE_NS 100

struct list_reader {
	const struct unit *unit;
	struct debug_sections *sections;
	uint64_t base;
	bool has_own_base;   /* and not its unit's */
	uint64_t start, end; /* of the last item; both 0 if that was no range */
};

bool ranges_add(range_list *ranges, const struct debug_sections *sections, uint64_t start,
		uint64_t end, uint32_t owner)
{
	if (start < sections->code_start || end <= start || end - start > UINT32_MAX)
		return false;
	vector_push(ranges, (struct code_range){ start, (uint32_t)(end - start), owner });
	return true;
}

/* Before DWARF 5. False at the end of the list. */
static bool take_pair(struct list_reader *reader, struct cursor *item)
{
	size_t size = reader->unit->encoding.address_size;
	uint64_t start = cursor_le(item, size), end = cursor_le(item, size);

	if (start == (size == 4 ? UINT32_MAX : UINT64_MAX)) {
		reader->base = end;
	} else {
		reader->start = reader->base + start;
		reader->end = reader->base + end;
	}
	return start || end;
}

static uint64_t take_address(const struct list_reader *reader, struct cursor *item, bool is_indexed)
{
	return is_indexed
		       ? unit_address(reader->unit, reader->sections,
				      (struct value){ cursor_varint(item), VALUE_INDEXED_ADDRESS })
		       : cursor_le(item, reader->unit->encoding.address_size);
}

/* False at the end of the list. */
static bool take_item(struct list_reader *reader, struct cursor *item)
{
	uint64_t kind = cursor_le(item, 1);

	switch (kind) {
	case DW_RLE_base_address:
	case DW_RLE_base_addressx:
		reader->base = take_address(reader, item, kind == DW_RLE_base_addressx);
		reader->has_own_base = true;
		return true;
	case DW_RLE_start_end:
	case DW_RLE_startx_endx:
		reader->start = take_address(reader, item, kind == DW_RLE_startx_endx);
		reader->end = take_address(reader, item, kind == DW_RLE_startx_endx);
		return true;
	case DW_RLE_start_length:
	case DW_RLE_startx_length:
		reader->start = take_address(reader, item, kind == DW_RLE_startx_length);
		reader->end = reader->start + cursor_varint(item);
		return true;
	case DW_RLE_offset_pair:
		reader->start = reader->base + cursor_varint(item);
		reader->end = reader->base + cursor_varint(item);
		/* Offsets from a function that was discarded may reach into live code. */
		if (reader->has_own_base && reader->base < reader->sections->code_start)
			reader->start = reader->end = 0;
		return true;
	default:
		return false;
	}
}

static uint64_t list_offset(const struct unit *unit, struct debug_sections *sections,
			    struct value list)
{
	if (list.class != VALUE_INDEXED_LIST)
		return list.number + (unit->encoding.version < 5 ? unit->ranges_base : 0);
	size_t size = unit->encoding.offset_size;
	struct cursor slot =
		debug_read(sections, DEBUG_RNGLISTS, unit->ranges_base + list.number * size, size);

	return unit->ranges_base + cursor_le(&slot, size);
}

static void add_list(range_list *ranges, const struct unit *unit, struct debug_sections *sections,
		     uint64_t offset, uint32_t owner)
{
	struct list_reader reader = { unit, sections, unit->base_address };
	bool has_pairs = unit->encoding.version < 5;

	for (int i = 0; i < LONGEST_LIST; i++) {
		struct debug_cursor item = debug_cursor_at(
			sections, has_pairs ? DEBUG_RANGES : DEBUG_RNGLISTS, offset, LONGEST_ITEM);

		reader.start = reader.end = 0;
		debug_charge(sections, ITEM_NS);
		if (!(has_pairs ? take_pair : take_item)(&reader, &item.bytes) || item.bytes.failed)
			return;
		ranges_add(ranges, sections, reader.start, reader.end, owner);
		offset = debug_cursor_offset(&item);
	}
}

void ranges_add_entry(range_list *ranges, const struct unit *unit, struct debug_sections *sections,
		      const struct debug_entry *entry, uint32_t owner)
{
	struct value list = entry->fields[FIELD_RANGES], high = entry->fields[FIELD_HIGH_PC];

	if (list.class) {
		add_list(ranges, unit, sections, list_offset(unit, sections, list), owner);
	} else if (high.class) {
		uint64_t start = unit_address(unit, sections, entry->fields[FIELD_LOW_PC]);

		ranges_add(ranges, sections, start,
			   high.class == VALUE_NUMBER ? start + high.number
						      : unit_address(unit, sections, high),
			   owner);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start) ?: compare64(a->owner, b->owner);
}

void ranges_sort(range_list *ranges, struct debug_sections *sections)
{
	debug_charge(sections, (int64_t)ranges->count * SORTED_RANGE_NS);
	vector_sort(ranges, by_start);
}

uint32_t ranges_find(const range_list *ranges, uint64_t address)
{
	size_t count =
		count_starting_by(ranges->items, ranges->count, sizeof(*ranges->items), address);

	for (int i = 0; count-- && i < LONGEST_SEARCH; i++)
		if (address - ranges->items[count].start < ranges->items[count].size)
			return ranges->items[count].owner;
	return NO_ID;
}
