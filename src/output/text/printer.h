/* Lays text out for a terminal of 80 columns. Nothing that goes through here can steer it. */
#pragma once

#include <stdio.h>

#include "base/core.h"

#define STANDARD_WIDTH 80
#define INDENT 2
#define HEADING_WIDTH 14

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE,
	STYLE_RED
};

struct printer {
	FILE *out;
	bool has_colour;
	int column;
	int owed_spaces; /* written only if something follows, so that no line ends in blanks */
};

/* Colour is on only for a terminal, and never with NO_COLOR set or TERM=dumb. */
struct printer printer_for(FILE *out);

void print_text(struct printer *printer, enum style style, const char *text);
/* Each fills exactly `width` columns; a left-aligned text that is too long ends in "…". */
void print_left(struct printer *printer, enum style style, int width, struct bytes text);
void print_right(struct printer *printer, enum style style, int width, const char *text);
/* Takes at most `width` columns. A long title loses its middle, and keeps its suffix. */
void print_title(struct printer *printer, int width, struct bytes title, enum style suffix_style,
		 const char *suffix);
/* As print_title(), up to column `end`; but one that is too long has a line to itself. */
void print_row_title(struct printer *printer, int end, struct bytes title, enum style suffix_style,
		     const char *suffix);
void print_repeat(struct printer *printer, enum style style, int count, const char *text);
void printer_move_to(struct printer *printer, int column);
void printer_end_line(struct printer *printer);
/* "longpole: ", after which a paragraph wraps back to that column. */
void printer_start_headline(struct printer *printer);
/* A blank line, and a heading that fills HEADING_WIDTH columns. */
void printer_start_section(struct printer *printer, const char *heading);
/* The columns that print_left() needs to show all of `text`. */
int printed_width(struct bytes text);

/* Writes from the present column to the end of a line, wrapping back to that column. */
void print_paragraph(struct printer *printer, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The line "N more", if a table has more than the `shown` rows. */
void print_more_rows(struct printer *printer, int indent, size_t count, size_t shown);
/* The same with a noun, as in "2 more cgroups", where a bare number would leave doubt. */
void print_more_of(struct printer *printer, size_t count, size_t shown, const char *noun);
