#include "symbols/dwarf/debug_info.h"

#include "base/units.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/split.h"

#define FRAME_NS MICROSECOND

struct debug_info {
	struct units units;
	struct debug_names names; /* and paths */
	struct buffer path;
	bool is_abandoned;
};

/* Split DWARF has a unit's entries and its lines in different files. */
struct source_unit {
	struct units *units; /* that have the entries */
	struct unit_contents *entries, *lines;
};

/* A frame whose strings may yet move. */
struct interned_frame {
	string_id function, file;
	uint32_t line;
};

struct debug_info *debug_info_create(const struct elf_file *file, int fd, size_t limit)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	if (debug_sections_init(&info->units.sections, file, fd, limit, NULL))
		return info;
	debug_info_destroy(info);
	return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	units_deinit(&info->units);
	debug_names_deinit(&info->names);
	buffer_deinit(&info->path);
	free(info);
}

size_t debug_info_bytes(const struct debug_info *info)
{
	return units_bytes(&info->units) + debug_names_bytes(&info->names);
}

static string_id intern_path(struct debug_info *info, const struct unit_contents *contents,
			     uint32_t file)
{
	info->path.size = 0;
	lines_append_path(&contents->lines, &contents->unit, &info->units.sections, file,
			  &info->path);
	return strings_intern_unless_empty(&info->names.strings, buffer_bytes(&info->path));
}

/*
 * A function is known by its name and its file. Optimisers leave stray lines of other files in it,
 * which therefore count as unknown.
 */
static struct interned_frame frame_at(struct debug_info *info, const struct source_unit *source,
				      uint64_t entry, string_id name, struct line_row place)
{
	uint32_t index =
		debug_names_find_file(&source->entries->unit, &source->units->sections, entry);
	string_id of_line = intern_path(info, source->lines, place.file);
	string_id own = index == place.file ? of_line : intern_path(info, source->lines, index);

	if (own != NO_ID && own != of_line)
		return (struct interned_frame){ name, own };
	return (struct interned_frame){ name, of_line, of_line == NO_ID ? 0 : place.line };
}

/* Each function is at the line of the call that is inlined in it. */
static enum source_lookup list_frames(struct debug_info *info, const struct source_unit *source,
				      uint32_t innermost, uint64_t address,
				      source_frame_list *frames)
{
	struct interned_frame found[DEEPEST_INLINING];
	struct line_row place = lines_find(&source->lines->lines, address);
	size_t count = 0;

	for (uint32_t at = innermost; at != NO_ID;) {
		struct scope scope = source->entries->scopes.all.items[at];
		bool is_outermost = scope.caller == NO_ID;
		string_id name;

		debug_charge(&info->units.sections, FRAME_NS);
		if (is_outermost || count < DEEPEST_INLINING - 1) {
			enum source_lookup lookup =
				debug_names_find(&info->names, source->units, scope.entry, &name);

			if (lookup != SOURCE_FOUND)
				return lookup;
			if (is_outermost || strings_get(&info->names.strings, name).size)
				found[count++] = frame_at(info, source, scope.entry, name, place);
		}
		place = (struct line_row){ .file = scope.call_file, .line = scope.call_line };
		at = scope.caller;
	}
	for (const struct interned_frame *frame = found; frame < found + count; frame++)
		vector_push(frames,
			    (struct source_frame){
				    strings_get(&info->names.strings, frame->function),
				    strings_get(&info->names.strings, frame->file), frame->line });
	return SOURCE_FOUND;
}

static enum source_lookup find_in_unit(struct debug_info *info, const struct source_unit *source,
				       uint64_t address, source_frame_list *frames)
{
	struct unit_contents *entries = source->entries;
	enum source_lookup lookup =
		scopes_read(&entries->scopes, &entries->unit, &source->units->sections);

	if (lookup != SOURCE_FOUND)
		return lookup;
	uint32_t scope = ranges_find(&entries->scopes.ranges, address);

	if (scope == NO_ID)
		return SOURCE_ABSENT;
	lookup = lines_read(&source->lines->lines, &source->lines->unit, &info->units.sections);
	return lookup == SOURCE_FOUND ? list_frames(info, source, scope, address, frames) : lookup;
}

/* Some skeletons have the inlined calls themselves, which serve if the .dwo is gone. */
static enum source_lookup find_in_split(struct debug_info *info, struct unit_contents *skeleton,
					uint64_t address, source_frame_list *frames)
{
	struct source_unit source = { .lines = skeleton };
	enum source_lookup lookup = split_begin(skeleton, &info->units.sections, &source.entries);

	if (!skeleton->split)
		return lookup;
	source.units = &skeleton->split->units;
	if (lookup == SOURCE_FOUND) {
		lookup = find_in_unit(info, &source, address, frames);
		units_count_bytes(source.units, source.entries);
	}
	info->units.sections.has_failed |= source.units->sections.has_failed;
	debug_sections_end(&source.units->sections);
	if (lookup != SOURCE_UNREADABLE)
		return lookup;
	source = (struct source_unit){ &info->units, skeleton, skeleton };
	lookup = find_in_unit(info, &source, address, frames);
	return lookup == SOURCE_ABSENT ? SOURCE_UNREADABLE : lookup;
}

static bool make_room(struct debug_info *info)
{
	if (debug_names_bytes(&info->names) > info->units.sections.limit / 4)
		debug_names_deinit(&info->names);
	return units_make_room(&info->units, debug_names_bytes(&info->names));
}

static enum source_lookup find(struct debug_info *info, uint64_t address, source_frame_list *frames)
{
	struct units *units = &info->units;
	enum source_lookup lookup = make_room(info) ? units_read(units) : SOURCE_UNREADABLE;

	if (lookup == SOURCE_UNREADABLE) {
		info->is_abandoned = true;
		return lookup;
	}
	if (lookup == SOURCE_DEFERRED)
		return lookup;
	uint32_t index = ranges_find(&units->ranges, address);

	if (index == NO_ID)
		return units->is_cut_short ? SOURCE_UNREADABLE : SOURCE_ABSENT;
	struct unit_contents *contents = &units->all.items[index];

	lookup = contents->unit.split_id
			 ? find_in_split(info, contents, address, frames)
			 : find_in_unit(info, &(struct source_unit){ units, contents, contents },
					address, frames);
	units_count_bytes(units, contents);
	return lookup;
}

enum source_lookup debug_info_find(struct debug_info *info, uint64_t address,
				   struct debug_access access, source_frame_list *frames)
{
	struct debug_sections *sections = &info->units.sections;

	if (info->is_abandoned)
		return SOURCE_UNREADABLE;
	debug_sections_begin(sections, access);
	enum source_lookup lookup = find(info, address, frames);

	if (sections->has_failed) {
		frames->count = 0;
		lookup = SOURCE_UNREADABLE;
	}
	debug_sections_end(sections);
	if (info->is_abandoned)
		units_deinit(&info->units);
	return lookup;
}
