#include "symbols/dwarf/scopes.h"

#include <dwarf.h>

#include "base/containers/map.h"

#define DEEPEST_NESTING 1024

void scopes_deinit(struct scopes *scopes)
{
	vector_deinit(&scopes->all);
	vector_deinit(&scopes->ranges);
	vector_deinit(&scopes->containers);
	vector_deinit(&scopes->levels);
	*scopes = (struct scopes){ 0 };
}

size_t scopes_bytes(const struct scopes *scopes)
{
	return scopes->all.count * sizeof(struct scope) +
	       scopes->ranges.count * sizeof(struct code_range) +
	       scopes->containers.count * sizeof(struct container);
}

static bool is_container(uint32_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* NO_ID if it has no code. */
static uint32_t add_scope(struct scopes *scopes, const struct unit *unit,
			  struct debug_sections *sections, const struct debug_entry *entry,
			  struct scope scope)
{
	size_t range_count = scopes->ranges.count;

	ranges_add_entry(&scopes->ranges, unit, sections, entry, (uint32_t)scopes->all.count);
	if (scopes->ranges.count == range_count)
		return NO_ID;
	scope.call_file = (uint32_t)entry->fields[FIELD_CALL_FILE].number;
	scope.call_line = (uint32_t)entry->fields[FIELD_CALL_LINE].number;
	return (uint32_t)vector_push(&scopes->all, scope);
}

static uint32_t add_container(struct scopes *scopes, const struct debug_entry *entry,
			      struct container added)
{
	if (added.parent != NO_ID && entry->tag != DW_TAG_subprogram &&
	    !entry->fields[FIELD_NAME].class)
		added.ordinal = ++scopes->containers.items[added.parent].unnamed_count;
	return (uint32_t)vector_push(&scopes->containers, added);
}

static void enter(struct scopes *scopes, const struct unit *unit, struct debug_sections *sections,
		  const struct debug_entry *entry, uint64_t offset)
{
	struct scope_level level = scopes->levels.count
					   ? scopes->levels.items[scopes->levels.count - 1]
					   : (struct scope_level){ NO_ID, NO_ID };

	if (entry->tag == DW_TAG_subprogram) {
		level.scope =
			add_scope(scopes, unit, sections, entry, (struct scope){ offset, NO_ID });
	} else if (entry->tag == DW_TAG_inlined_subroutine && level.scope != NO_ID) {
		uint32_t scope = add_scope(scopes, unit, sections, entry,
					   (struct scope){ offset, level.scope });

		level.scope = scope == NO_ID ? level.scope : scope;
	}
	if (!entry->has_children)
		return;
	level.is_container = is_container(entry->tag);
	if (level.is_container)
		level.container = add_container(scopes, entry,
						(struct container){ offset, 0, level.container });
	vector_push(&scopes->levels, level);
}

static void leave(struct scopes *scopes, uint64_t offset)
{
	struct scope_level level = scopes->levels.items[--scopes->levels.count];

	if (level.is_container) {
		struct container *container = &scopes->containers.items[level.container];

		container->size = (uint32_t)(offset - container->entry);
	}
}

enum source_lookup scopes_read(struct scopes *scopes, struct unit *unit,
			       struct debug_sections *sections)
{
	struct debug_entry entry;

	scopes->next_entry = scopes->next_entry ?: unit->first_entry;
	while (!scopes->is_whole && !scopes->is_broken && debug_may_go_on(sections)) {
		uint64_t offset = scopes->next_entry;

		if (offset >= unit->end) {
			ranges_sort(&scopes->ranges, sections);
			scopes->is_whole = true;
		} else if (!unit_take_entry(unit, sections, &scopes->next_entry, &entry)) {
			scopes->is_broken = true;
		} else if (entry.tag) {
			enter(scopes, unit, sections, &entry, offset);
		} else if (scopes->levels.count) {
			leave(scopes, offset);
		}
		if (scopes->is_broken || sections->has_failed ||
		    scopes->levels.count > DEEPEST_NESTING ||
		    scopes_bytes(scopes) > sections->limit / 4) {
			scopes_deinit(scopes);
			scopes->is_broken = true;
		}
	}
	return scopes->is_whole	   ? SOURCE_FOUND
	       : scopes->is_broken ? SOURCE_UNREADABLE
				   : SOURCE_DEFERRED;
}

struct container scopes_container_of(const struct scopes *scopes, uint64_t entry)
{
	const struct container *all = scopes->containers.items;
	size_t count = count_starting_by(all, scopes->containers.count, sizeof(*all), entry - 1);

	for (uint32_t at = count ? (uint32_t)count - 1 : NO_ID; at != NO_ID; at = all[at].parent)
		if (entry - all[at].entry < all[at].size)
			return all[at];
	return (struct container){ 0 };
}
