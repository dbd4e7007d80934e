#include "symbols/dwarf/split.h"

#include <fcntl.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "symbols/elf/debug_link.h"

#define FILE_NS (150 * MICROSECOND)
#define COPIED_BYTE_NS 1

static int open_named(const struct unit *unit, struct debug_sections *sections, struct value value)
{
	struct bytes name = unit_string(unit, sections, value);
	struct bytes folder = text_starts_with(name, "/")
				      ? bytes_of("")
				      : unit_string(unit, sections, unit->folder);
	AUTO_FREE char *path = xasprintf("%.*s/%.*s", BYTES(folder), BYTES(name));

	return path[0] == '/' && text_ends_with(name, ".dwo") ? debug_file_open(path) : -1;
}

static void open_split(struct split_file *split, const struct unit *skeleton,
		       struct debug_sections *sections, struct value name)
{
	AUTO_CLOSE int fd = open_named(skeleton, sections, name);
	AUTO(elf_file_deinit) struct elf_file file = { 0 };

	if (fd >= 0 && elf_file_init(&file, fd) &&
	    debug_sections_init(&split->units.sections, &file, fd, sections->limit / 2, sections))
		split->identity = file_identity_of(fd);
	debug_charge(sections,
		     FILE_NS + (int64_t)split->units.sections.fixed_bytes * COPIED_BYTE_NS);
}

static int open_again(void *identity)
{
	return file_identity_open(identity);
}

static void inherit(struct unit *unit, const struct unit *skeleton, const struct debug_entry *root)
{
	/* In DWARF 5, each of its tables follows a header, which starts with a length. */
	uint64_t length_size = unit->encoding.offset_size == 4 ? 4 : 12;
	bool has_headers = unit->encoding.version == 5;

	unit->base_address = skeleton->base_address;
	unit->addresses_base = skeleton->addresses_base;
	unit->strings_base = has_headers ? length_size + 4 : 0;
	unit->ranges_base =
		has_headers ? length_size + 8 : root->fields[FIELD_SPLIT_RANGES_BASE].number;
}

enum source_lookup split_begin(struct unit_contents *skeleton, struct debug_sections *sections,
			       struct unit_contents **found)
{
	uint64_t offset = skeleton->unit.first_entry;
	struct debug_entry root;

	if (!skeleton->split && !debug_may_go_on(sections))
		return SOURCE_DEFERRED;
	if (!unit_take_entry(&skeleton->unit, sections, &offset, &root))
		return SOURCE_UNREADABLE;
	if (!skeleton->split) {
		skeleton->split = xcalloc(1, sizeof(*skeleton->split));
		skeleton->split->units.sections.fd = -1;
		open_split(skeleton->split, &skeleton->unit, sections,
			   root.fields[FIELD_SPLIT_NAME]);
	}
	struct split_file *split = skeleton->split;

	if (!split->identity)
		return SOURCE_UNREADABLE;
	debug_sections_begin(
		&split->units.sections,
		(struct debug_access){ sections->access.credit_ns, open_again, split->identity });
	enum source_lookup lookup = units_read(&split->units);

	if (lookup == SOURCE_DEFERRED)
		return lookup;
	/* A .dwo has one such unit. Its id differs if it is of another build. */
	*found = lookup == SOURCE_FOUND && split->units.all.count ? split->units.all.items : NULL;
	if (*found && (*found)->unit.split_id == skeleton->unit.split_id) {
		inherit(&(*found)->unit, &skeleton->unit, &root);
		return SOURCE_FOUND;
	}
	debug_sections_end(&split->units.sections);
	split_file_deinit(split);
	return SOURCE_UNREADABLE;
}
