/* A unit's table in .debug_line: its source files, and the line of each address. */
#pragma once

#include "symbols/dwarf/ranges.h"
#include "symbols/source_frame.h"

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

struct line_path {
	struct value name;
	uint64_t folder; /* of a file */
};

typedef VECTOR(struct line_path) line_path_list;

/* The rows of one stretch of code. */
struct line_sequence {
	uint32_t first, count;
};

/* Zeroed at first. */
struct lines {
	line_path_list folders, files;
	VECTOR(struct line_row) rows;
	VECTOR(struct line_sequence) sequences;
	range_list ranges;

	/* The program that writes the rows. */
	uint64_t next_opcode, end;
	uint64_t operand_counts; /* where they are */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	struct line_row state;
	uint32_t first_row; /* of the present sequence */
	bool is_whole, is_broken;
};

void lines_deinit(struct lines *lines);
size_t lines_bytes(const struct lines *lines);

/* Goes on until it is SOURCE_FOUND. A unit with no table has an empty one. */
enum source_lookup lines_read(struct lines *lines, const struct unit *unit,
			      struct debug_sections *sections);

/* If there is no row, its file is NO_ID. */
struct line_row lines_find(const struct lines *lines, uint64_t address);
/* Appends nothing if there is no such file. */
void lines_append_path(const struct lines *lines, const struct unit *unit,
		       struct debug_sections *sections, uint32_t file, struct buffer *path);
