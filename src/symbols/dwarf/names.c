#include "symbols/dwarf/names.h"

#include <dwarf.h>

#include "base/bytes.h"
#include "base/units.h"
#include "symbols/demangle.h"

#define MOST_REFERENCES 8
#define MOST_QUALIFIERS 16
#define LONGEST_NAME 1024
#define BYTES_PER_NAME 64 /* in the tables, roughly */

#define NAME_NS (5 * MICROSECOND)

/* What an entry, and those that it refers to, say of a name. */
struct declaration {
	struct unit_contents *unit; /* NULL if it cannot be read */
	uint64_t entry;
	struct bytes name, symbol;
	uint32_t tag;
	uint16_t ordinal;
};

void debug_names_deinit(struct debug_names *names)
{
	strings_deinit(&names->strings);
	map_deinit(&names->by_entry);
	*names = (struct debug_names){ 0 };
}

size_t debug_names_bytes(const struct debug_names *names)
{
	return names->strings.text.size +
	       (names->strings.ends.count + names->by_entry.count) * BYTES_PER_NAME;
}

static struct declaration find_declaration(struct units *units, uint64_t offset)
{
	struct declaration found = { .name = bytes_of("") };
	struct debug_sections *sections = &units->sections;
	struct debug_entry entry;

	for (int i = 0; i < MOST_REFERENCES && offset && !found.symbol.size; i++) {
		struct unit_contents *contents = units_find(units, offset);
		uint64_t next = offset;

		if (!contents || !unit_take_entry(&contents->unit, sections, &next, &entry))
			break;
		const struct unit *unit = &contents->unit;

		units_count_bytes(units, contents);
		found = (struct declaration){
			contents, offset,
			found.name.size ? found.name
					: unit_string(unit, sections, entry.fields[FIELD_NAME]),
			unit_string(unit, sections, entry.fields[FIELD_LINKAGE_NAME]), entry.tag
		};
		offset = unit_reference(unit, entry.fields[FIELD_ORIGIN]);
	}
	return found;
}

static bool starts_with_position(struct bytes text)
{
	size_t size = text_count_leading(text, ":0123456789");

	return text.data[0] == ':' && text_starts_with(text_after(text, size), ")");
}

/* clang calls a type that has no name "(lambda at PATH:LINE:COLUMN)", and a path may be private. */
static void append_without_paths(struct buffer *out, struct bytes name)
{
	for (const char *at; (at = memmem(name.data, name.size, " at ", strlen(" at ")));) {
		buffer_append(out, name.data, (size_t)(at - name.data));
		name = text_after(name, (size_t)(at - name.data));
		while (name.size && !starts_with_position(name))
			name = text_after(name, 1);
	}
	buffer_append(out, name.data, name.size);
}

static void append_part(struct buffer *out, const struct declaration *part,
			const struct declaration *member)
{
	if (part->symbol.size && part->tag == DW_TAG_subprogram) {
		AUTO_FREE char *symbol = xasprintf("%.*s", BYTES(part->symbol));

		demangle_append(out, symbol);
	} else if (part->name.size || !member) {
		append_without_paths(out, part->name);
	} else if (part->tag == DW_TAG_namespace) {
		buffer_append_string(out, "(anonymous namespace)");
	} else {
		buffer_printf(out, "{%s#%u}",
			      text_starts_with(member->name, "operator()") ? "lambda"
									   : "unnamed type",
			      part->ordinal ?: 1);
	}
}

/* A symbol has its qualifiers, but gcc gives none to what is local to a file or a function. */
static enum source_lookup qualify(struct units *units, uint64_t entry, struct buffer *out)
{
	struct declaration parts[MOST_QUALIFIERS];
	struct container next = { entry };
	size_t count = 0;

	while (next.entry && count < MOST_QUALIFIERS) {
		struct declaration part = find_declaration(units, next.entry);

		part.ordinal = next.ordinal;
		if (!part.unit || (!count && !part.name.size && !part.symbol.size))
			break;
		parts[count++] = part;
		if (part.symbol.size && part.tag == DW_TAG_subprogram)
			break;
		enum source_lookup lookup =
			scopes_read(&part.unit->scopes, &part.unit->unit, &units->sections);

		units_count_bytes(units, part.unit);
		if (lookup != SOURCE_FOUND)
			return lookup;
		next = scopes_container_of(&part.unit->scopes, part.entry);
	}
	while (count--) {
		append_part(out, &parts[count], count ? &parts[count - 1] : NULL);
		buffer_append_string(out, count ? "::" : "");
	}
	return units->sections.has_failed ? SOURCE_UNREADABLE : SOURCE_FOUND;
}

enum source_lookup debug_names_find(struct debug_names *names, struct units *units, uint64_t entry,
				    string_id *name)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	/* The offsets of each .dwo start afresh, and its id is a hash. */
	uint64_t key = entry ^ (units->sections.skeleton ? units->all.items->unit.split_id : 0);

	*name = map_get(&names->by_entry, key);
	if (*name != NO_ID)
		return SOURCE_FOUND;
	if (!debug_may_go_on(&units->sections))
		return SOURCE_DEFERRED;
	enum source_lookup lookup = qualify(units, entry, &text);

	debug_charge(&units->sections, NAME_NS);
	if (lookup != SOURCE_FOUND)
		return lookup;
	*name = strings_intern(&names->strings,
			       (struct bytes){ buffer_string(&text),
					       (size_t)min64((int64_t)text.size, LONGEST_NAME) });
	map_put(&names->by_entry, key, *name);
	return SOURCE_FOUND;
}

uint32_t debug_names_find_file(struct unit *unit, struct debug_sections *sections, uint64_t entry)
{
	struct debug_entry found;

	for (int i = 0; i < MOST_REFERENCES && unit_take_entry(unit, sections, &entry, &found);
	     i++) {
		if (found.fields[FIELD_DECLARED_FILE].class)
			return (uint32_t)found.fields[FIELD_DECLARED_FILE].number;
		entry = unit_reference(unit, found.fields[FIELD_ORIGIN]);
	}
	return NO_ID;
}
