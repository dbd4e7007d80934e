#include "symbols/dwarf/debug_info.h"

#include "base/units.h"
#include "symbols/dwarf/names.h"

#define FRAME_NS MICROSECOND

struct debug_info {
	struct units units;
	struct debug_names names; /* and paths */
	struct buffer path;
	bool is_abandoned;
};

/* A frame whose strings may yet move. */
struct interned_frame {
	string_id function, file;
	uint32_t line;
};

struct debug_info *debug_info_create(const struct elf_file *file, int fd, size_t limit)
{
	struct debug_info *info = xcalloc(1, sizeof(*info));

	if (debug_sections_init(&info->units.sections, file, fd, limit))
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

/* Each function is at the line of the call that is inlined in it. */
static enum source_lookup list_frames(struct debug_info *info, struct unit_contents *contents,
				      uint32_t innermost, uint64_t address,
				      source_frame_list *frames)
{
	struct interned_frame found[DEEPEST_INLINING];
	struct line_row place = lines_find(&contents->lines, address);
	size_t count = 0;

	for (uint32_t at = innermost; at != NO_ID;) {
		struct scope scope = contents->scopes.all.items[at];
		bool is_outermost = scope.caller == NO_ID;
		string_id name;

		debug_charge(&info->units.sections, FRAME_NS);
		if (is_outermost || count < DEEPEST_INLINING - 1) {
			enum source_lookup lookup =
				debug_names_find(&info->names, &info->units, scope.entry, &name);

			if (lookup != SOURCE_FOUND)
				return lookup;
			if (is_outermost || strings_get(&info->names.strings, name).size)
				found[count++] = (struct interned_frame){
					name, intern_path(info, contents, place.file), place.line
				};
		}
		place = (struct line_row){ .file = scope.call_file, .line = scope.call_line };
		at = scope.caller;
	}
	for (const struct interned_frame *frame = found; frame < found + count; frame++)
		vector_push(frames, (struct source_frame){
					    strings_get(&info->names.strings, frame->function),
					    strings_get(&info->names.strings, frame->file),
					    frame->file == NO_ID ? 0 : frame->line });
	return SOURCE_FOUND;
}

static enum source_lookup find_in_unit(struct debug_info *info, struct unit_contents *contents,
				       uint64_t address, source_frame_list *frames)
{
	struct debug_sections *sections = &info->units.sections;
	enum source_lookup lookup = scopes_read(&contents->scopes, &contents->unit, sections);

	if (lookup != SOURCE_FOUND)
		return lookup;
	uint32_t scope = ranges_find(&contents->scopes.ranges, address);

	if (scope == NO_ID)
		return SOURCE_ABSENT;
	lookup = lines_read(&contents->lines, &contents->unit, sections);
	return lookup == SOURCE_FOUND ? list_frames(info, contents, scope, address, frames)
				      : lookup;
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
	lookup = find_in_unit(info, &units->all.items[index], address, frames);
	units_count_bytes(units, &units->all.items[index]);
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
