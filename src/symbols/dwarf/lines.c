#include "symbols/dwarf/lines.h"

#include <dwarf.h>

#include "base/bytes.h"
#include "base/containers/map.h"
#include "base/units.h"

#define LONGEST_START 32
#define LONGEST_HEADER (4 * MIB)
#define MOST_PATHS 65536
#define MOST_COLUMNS 8
#define PROGRAM_STEP (8 * KIB)
#define LONGEST_OPCODE 32

#define PATH_NS 60
#define PROGRAM_BYTE_NS 7

static const struct line_row first_state = { .file = 1, .line = 1 };

void lines_deinit(struct lines *lines)
{
	vector_deinit(&lines->folders);
	vector_deinit(&lines->files);
	vector_deinit(&lines->rows);
	vector_deinit(&lines->sequences);
	vector_deinit(&lines->ranges);
	*lines = (struct lines){ 0 };
}

size_t lines_bytes(const struct lines *lines)
{
	return (lines->folders.count + lines->files.count) * sizeof(struct line_path) +
	       lines->rows.count * sizeof(struct line_row) +
	       lines->ranges.count * (sizeof(struct code_range) + sizeof(struct line_sequence));
}

/* Before DWARF 5, they count from 1, and an empty name ends them. */
static void take_old_paths(struct debug_cursor *cursor, line_path_list *paths, bool are_files)
{
	struct cursor *bytes = &cursor->bytes;

	vector_push(paths, (struct line_path){ 0 });
	while (bytes->left && *bytes->at && paths->count < MOST_PATHS) {
		struct line_path path = { debug_take_value(cursor, (struct encoding){ 0 },
							   DW_FORM_string) };

		if (are_files) {
			path.folder = cursor_varint(bytes);
			cursor_varint(bytes); /* its time */
			cursor_varint(bytes); /* its size */
		}
		vector_push(paths, path);
	}
	bytes->failed |= cursor_le(bytes, 1) != 0;
}

static void take_paths(struct debug_cursor *cursor, line_path_list *paths, struct encoding encoding)
{
	struct cursor *bytes = &cursor->bytes;
	uint64_t column_count = cursor_le(bytes, 1), contents[MOST_COLUMNS], forms[MOST_COLUMNS];

	if (column_count > MOST_COLUMNS) {
		bytes->failed = true;
		return;
	}
	for (uint64_t i = 0; i < column_count; i++) {
		contents[i] = cursor_varint(bytes);
		forms[i] = cursor_varint(bytes);
	}
	uint64_t count = cursor_varint(bytes);

	bytes->failed |= count > MOST_PATHS;
	while (count-- && !bytes->failed) {
		struct line_path path = { 0 };

		for (uint64_t i = 0; i < column_count; i++) {
			struct value value = debug_take_value(cursor, encoding, forms[i]);

			if (contents[i] == DW_LNCT_path)
				path.name = value;
			else if (contents[i] == DW_LNCT_directory_index)
				path.folder = value.number;
		}
		vector_push(paths, path);
	}
}

static bool read_header(struct lines *lines, const struct unit *unit,
			struct debug_sections *sections)
{
	struct debug_cursor cursor =
		debug_cursor_at(sections, DEBUG_LINE, unit->line_table.number, LONGEST_START);
	struct encoding encoding = unit->encoding;
	struct cursor *bytes = &cursor.bytes;

	lines->end = debug_take_start(&cursor, &encoding);
	cursor_bytes(bytes, encoding.version == 5 ? 2 : 0); /* the sizes of addresses */
	uint64_t size = cursor_le(bytes, encoding.offset_size);

	if (bytes->failed || encoding.version < 2 || encoding.version > 5 ||
	    size > LONGEST_HEADER || lines->end > sections->copies[DEBUG_LINE].size)
		return false;
	cursor = debug_cursor_at(sections, DEBUG_LINE, debug_cursor_offset(&cursor), size);
	lines->next_opcode = cursor.end;
	lines->instruction_size = (uint8_t)cursor_le(bytes, 1);
	cursor_bytes(bytes, encoding.version >= 4 ? 2 : 1); /* for VLIW, and for debuggers */
	lines->line_base = (int8_t)cursor_le(bytes, 1);
	lines->line_range = (uint8_t)cursor_le(bytes, 1);
	lines->opcode_base = (uint8_t)cursor_le(bytes, 1);
	lines->operand_counts = debug_cursor_offset(&cursor);
	cursor_bytes(bytes, (uint64_t)lines->opcode_base - 1);
	if (encoding.version == 5) {
		take_paths(&cursor, &lines->folders, encoding);
		take_paths(&cursor, &lines->files, encoding);
	} else {
		take_old_paths(&cursor, &lines->folders, false);
		take_old_paths(&cursor, &lines->files, true);
	}
	debug_charge(sections, (int64_t)(lines->folders.count + lines->files.count) * PATH_NS);
	lines->state = first_state;
	return !bytes->failed && lines->line_range;
}

/* Of several rows for one address, the last counts. */
static void add_row(struct lines *lines)
{
	struct line_row *last = lines->rows.count > lines->first_row
					? &lines->rows.items[lines->rows.count - 1]
					: NULL;

	if (last && last->address == lines->state.address)
		*last = lines->state;
	else if (!last || last->line != lines->state.line || last->file != lines->state.file)
		vector_push(&lines->rows, lines->state);
}

static void end_sequence(struct lines *lines, const struct debug_sections *sections)
{
	struct line_sequence sequence = { lines->first_row,
					  (uint32_t)lines->rows.count - lines->first_row };

	if (sequence.count &&
	    ranges_add(&lines->ranges, sections, lines->rows.items[sequence.first].address,
		       lines->state.address, (uint32_t)lines->sequences.count))
		vector_push(&lines->sequences, sequence);
	else
		lines->rows.count = sequence.first;
	lines->first_row = (uint32_t)lines->rows.count;
	lines->state = first_state;
}

static void run_extended(struct lines *lines, const struct debug_sections *sections,
			 struct cursor *program)
{
	struct cursor operands = cursor_over(cursor_bytes(program, cursor_varint(program)));
	uint64_t opcode = cursor_le(&operands, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(lines, sections);
	else if (opcode == DW_LNE_set_address && operands.left <= sizeof(uint64_t))
		lines->state.address = cursor_le(&operands, operands.left);
}

static void run_opcode(struct lines *lines, const struct debug_sections *sections,
		       struct cursor *program, struct cursor operand_counts)
{
	struct line_row *state = &lines->state;
	unsigned int opcode = (unsigned int)cursor_le(program, 1);
	uint64_t step = lines->instruction_size;

	if (opcode >= lines->opcode_base) {
		opcode -= lines->opcode_base;
		state->address += opcode / lines->line_range * step;
		state->line += opcode % lines->line_range + (uint32_t)lines->line_base;
		add_row(lines);
	} else if (!opcode) {
		run_extended(lines, sections, program);
	} else if (opcode == DW_LNS_copy) {
		add_row(lines);
	} else if (opcode == DW_LNS_advance_pc) {
		state->address += cursor_varint(program) * step;
	} else if (opcode == DW_LNS_advance_line) {
		state->line += (uint32_t)debug_take_signed(program);
	} else if (opcode == DW_LNS_set_file) {
		state->file = (uint32_t)cursor_varint(program);
	} else if (opcode == DW_LNS_const_add_pc) {
		state->address += (255U - lines->opcode_base) / lines->line_range * step;
	} else if (opcode == DW_LNS_fixed_advance_pc) {
		state->address += cursor_le(program, 2);
	} else {
		cursor_bytes(&operand_counts, opcode - 1);
		for (uint64_t count = cursor_le(&operand_counts, 1); count; count--)
			cursor_varint(program);
	}
}

static bool run_some(struct lines *lines, struct debug_sections *sections)
{
	struct cursor operand_counts =
		debug_read(sections, DEBUG_LINE, lines->operand_counts, lines->opcode_base);
	struct debug_cursor program = debug_cursor_at(
		sections, DEBUG_LINE, lines->next_opcode,
		(uint64_t)min64(PROGRAM_STEP, (int64_t)(lines->end - lines->next_opcode)));
	size_t margin = program.end < lines->end ? LONGEST_OPCODE : 0;

	debug_charge(sections, (int64_t)program.bytes.left * PROGRAM_BYTE_NS);
	while (program.bytes.left > margin && !program.bytes.failed)
		run_opcode(lines, sections, &program.bytes, operand_counts);
	lines->next_opcode = debug_cursor_offset(&program);
	return !program.bytes.failed;
}

enum source_lookup lines_read(struct lines *lines, const struct unit *unit,
			      struct debug_sections *sections)
{
	while (!lines->is_whole && !lines->is_broken && debug_may_go_on(sections)) {
		bool is_sound = true;

		if (!lines->next_opcode && unit->line_table.class) {
			is_sound = read_header(lines, unit, sections);
		} else if (lines->next_opcode < lines->end) {
			is_sound = run_some(lines, sections);
		} else {
			ranges_sort(&lines->ranges, sections);
			lines->is_whole = true;
		}
		if (!is_sound || lines_bytes(lines) > sections->limit / 4) {
			lines_deinit(lines);
			lines->is_broken = true;
		}
	}
	return lines->is_whole	  ? SOURCE_FOUND
	       : lines->is_broken ? SOURCE_UNREADABLE
				  : SOURCE_DEFERRED;
}

struct line_row lines_find(const struct lines *lines, uint64_t address)
{
	uint32_t index = ranges_find(&lines->ranges, address);

	if (index == NO_ID)
		return (struct line_row){ .file = NO_ID };
	struct line_sequence sequence = lines->sequences.items[index];
	const struct line_row *rows = &lines->rows.items[sequence.first];

	/* The first row starts the range, so it always counts. */
	return rows[count_starting_by(rows + 1, sequence.count - 1, sizeof(*rows), address)];
}

/* A part that is absolute takes the place of those before it. */
static void append_part(struct buffer *path, struct bytes part)
{
	while (text_starts_with(part, "./"))
		part = text_after(part, 2);
	if (!part.size || text_equals(part, "."))
		return;
	if (part.data[0] == '/')
		path->size = 0;
	if (path->size && path->data[path->size - 1] != '/')
		buffer_append_byte(path, '/');
	buffer_append(path, part.data, part.size);
}

void lines_append_path(const struct lines *lines, const struct unit *unit,
		       struct debug_sections *sections, uint32_t file, struct buffer *path)
{
	if (file >= lines->files.count)
		return;
	struct line_path found = lines->files.items[file];
	struct bytes name = unit_string(unit, sections, found.name);

	if (!name.size)
		return;
	/* The first folder is the unit's own. */
	append_part(path, unit_string(unit, sections, unit->folder));
	if (found.folder && found.folder < lines->folders.count)
		append_part(path,
			    unit_string(unit, sections, lines->folders.items[found.folder].name));
	append_part(path, name);
}
