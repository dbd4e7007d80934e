#include "symbols/dwarf/units.h"

#define UNIT_NS 500

static void forget_tables(struct unit_contents *contents)
{
	unit_forget(&contents->unit);
	scopes_deinit(&contents->scopes);
	lines_deinit(&contents->lines);
}

static void free_list(struct units *units)
{
	vector_deinit(&units->all);
	vector_deinit(&units->ranges);
	debug_sections_deinit(&units->sections);
}

void split_file_deinit(struct split_file *split)
{
	vector_for_each(contents, &split->units.all)
		forget_tables(contents);
	free_list(&split->units);
	free(split->identity);
	*split = (struct split_file){ .units.sections.fd = -1 };
}

static void forget_contents(struct units *units, struct unit_contents *contents)
{
	forget_tables(contents);
	if (contents->split)
		split_file_deinit(contents->split);
	free(contents->split);
	contents->split = NULL;
	units_count_bytes(units, contents);
}

void units_deinit(struct units *units)
{
	vector_for_each(contents, &units->all)
		forget_contents(units, contents);
	free_list(units);
}

static size_t list_bytes(const struct units *units)
{
	return units->all.count * sizeof(struct unit_contents) +
	       units->ranges.count * sizeof(struct code_range);
}

size_t units_bytes(const struct units *units)
{
	return units->sections.fixed_bytes + units->sections.block_bytes + list_bytes(units) +
	       units->content_bytes;
}

/* .debug_aranges would be quicker, but clang writes none, and a program may mix compilers. */
enum source_lookup units_read(struct units *units)
{
	struct debug_sections *sections = &units->sections;
	size_t size;

	if (!debug_sections_inflate(sections))
		return sections->has_failed ? SOURCE_UNREADABLE : SOURCE_DEFERRED;
	size = sections->copies[DEBUG_INFO].size;
	while (!units->is_whole && debug_may_go_on(sections)) {
		struct unit_contents added = { 0 };
		struct debug_entry root;

		if (list_bytes(units) > sections->limit / 2 ||
		    !unit_init(&added.unit, sections, units->next_offset, &root)) {
			ranges_sort(&units->ranges, sections);
			units->is_whole = true;
			units->is_cut_short |= !size || units->next_offset < size;
			break;
		}
		debug_charge(sections, UNIT_NS);
		units->next_offset = added.unit.end;
		if (!root.tag)
			continue;
		ranges_add_entry(&units->ranges, &added.unit, sections, &root,
				 (uint32_t)units->all.count);
		vector_push(&units->all, added);
	}
	return sections->has_failed ? SOURCE_UNREADABLE
	       : units->is_whole    ? SOURCE_FOUND
				    : SOURCE_DEFERRED;
}

struct unit_contents *units_find(struct units *units, uint64_t entry)
{
	size_t count = count_starting_by(units->all.items, units->all.count,
					 sizeof(*units->all.items), entry);

	return count && entry < units->all.items[count - 1].unit.end ? &units->all.items[count - 1]
								     : NULL;
}

void units_count_bytes(struct units *units, struct unit_contents *contents)
{
	units->content_bytes -= contents->counted_bytes;
	contents->counted_bytes = unit_bytes(&contents->unit) + scopes_bytes(&contents->scopes) +
				  lines_bytes(&contents->lines) +
				  (contents->split ? units_bytes(&contents->split->units) : 0);
	units->content_bytes += contents->counted_bytes;
}

bool units_make_room(struct units *units, size_t other_bytes)
{
	size_t limit = units->sections.limit;

	if (units_bytes(units) + other_bytes <= limit)
		return true;
	debug_sections_forget(&units->sections);
	/* Units cost far more to read again than blocks do. */
	if (units_bytes(units) + other_bytes > limit - limit / 8)
		vector_for_each(contents, &units->all)
			forget_contents(units, contents);
	return units_bytes(units) + other_bytes <= limit;
}
