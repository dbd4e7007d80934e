/*
 * The renderer of text tables. A table is described for STANDARD_WIDTH. On a wider printer, its
 * columns of text grow as far as their contents need. A figure is never cut: one that is too wide
 * for its column takes the room, and a blank, from the text before it in that row. If that has
 * too little to give, the rest of the row moves to the right.
 */
#pragma once

#include "base/containers/vector.h"
#include "base/units.h"
#include "output/text/printer.h"

#define MOST_TEXT_COLUMNS 7
#define MOST_CELL_PARTS 4

/* The first column of a table holds names, and its heading is the table's title, if it has one. */
struct text_column {
	const char *heading; /* borrowed */
	/* With 0, figures get what the widest needs, and text gets what the other columns leave. */
	int width;
	int text_margin;  /* if not 0, it holds text, which starts this far in; or else figures */
	enum style style; /* of the heading, if not the usual one */
};

/* What becomes of text that is too long for its column. */
enum cut {
	CUT_END,
	CUT_MIDDLE,
	CUT_NEVER
};

/* It owns its strings, which are printable. A zeroed cell is empty. */
struct text_cell {
	/* The first part is the one that is cut. STYLE_PLAIN stands for the style of the row. */
	struct cell_part {
		char *text;
		enum style style;
	} parts[MOST_CELL_PARTS];
	int part_count;
	enum cut cut;
	bool may_wrap;	  /* if it is too long, it has a line to itself before it is cut */
	int least_suffix; /* if not 0, the last part is cut first, as far as this width */
	char *detail;	  /* follows a ">": in the cell if there is room, or else under the row */
};

struct text_cell text_cell(struct bytes text);
struct text_cell printf_cell(const char *format, ...) PRINTF_LIKE(1, 2);
/* One that ends in a path or a folder loses its middle if it is too long. */
struct text_cell label_text_cell(struct bytes name);
/* It loses its middle if it is too long, and keeps the suffix. */
struct text_cell title_cell(struct bytes title, enum style suffix_style, const char *suffix);
struct text_cell styled_cell(enum style style, struct text_cell cell);
struct text_cell wrapping_cell(struct text_cell cell);
struct text_cell uncut_cell(struct text_cell cell);

#define figure_cell(figure) text_cell(bytes_of((figure).text))
#define duration_cell(ns) figure_cell(format_duration(ns))
#define count_cell(count) figure_cell(format_count(count))
#define size_cell(bytes) figure_cell(format_size(bytes))
#define share_cell(part, whole) figure_cell(format_share(part, whole))
#define more_cell(count) printf_cell("%s more", format_count((int64_t)(count)).text)
#define EMPTY_CELL ((struct text_cell){ .part_count = 0 })

void text_cell_append(struct text_cell *cell, enum style style, struct bytes text);
void text_cell_append_bar(struct text_cell *cell, enum style style, int length, const char *fill);
void text_cell_set_detail(struct text_cell *cell, struct bytes detail);

struct text_row {
	int depth; /* of indentation */
	enum style style;
	bool spans_columns;
	struct text_cell cells[MOST_TEXT_COLUMNS];
};

/* The columns end at the first, after the names, that has neither a heading nor a size. */
struct text_table {
	struct text_column columns[MOST_TEXT_COLUMNS];
	VECTOR(struct text_row) rows;
};

#define TEXT_TABLE(name, ...) AUTO(text_table_deinit) struct text_table name = { { __VA_ARGS__ } }

void text_table_deinit(struct text_table *table);

/* Takes over the cells. Those that are left out at the end are empty. */
#define text_table_add_row(table, depth, style, ...) \
	vector_push(&(table)->rows, (struct text_row){ depth, style, .cells = { __VA_ARGS__ } })
/* A faint line that may take the printer's whole width, and widens no column. */
void text_table_add_line(struct text_table *table, int depth, struct bytes text);

/* A table that has a title starts with a blank line and its headings. */
void print_table(struct printer *printer, const struct text_table *table);
/* For a table of the first `top` of `count` things: it ends in "N more", and is left out for 0. */
void print_top_rows(struct printer *printer, const struct text_table *table, size_t count,
		    size_t top);
