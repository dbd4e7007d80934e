/* Writes text for people, and keeps count of the column. No text can steer the terminal. */
#pragma once

#include <stdio.h>

#include "base/containers/buffer.h"

/* Of all prose, and of tables unless the terminal is wider. */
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

/* With `out` alone, it writes as to a file. Without it, it only counts. */
struct printer {
	FILE *out;
	bool has_colour;
	int terminal_width;  /* 0 if there is none */
	bool breaks_words;   /* those that are longer than a line */
	bool has_overflowed; /* a line was wider than printer_width() */
	int line;
	int column;
	int owed_spaces; /* written only if something follows, so that no line ends in blanks */
};

static inline int printer_width(const struct printer *printer)
{
	return (int)max64(printer->terminal_width, STANDARD_WIDTH);
}

/* A limit on a name that suits the standard width, raised by all that the terminal has to spare. */
static inline int printer_widen(const struct printer *printer, int limit)
{
	return limit + printer_width(printer) - STANDARD_WIDTH;
}

void printer_move_to(struct printer *printer, int column);
void printer_end_line(struct printer *printer);
/* "longpole: ", after which a paragraph wraps back to that column. */
void printer_start_headline(struct printer *printer);
/* A blank line, and a heading that fills HEADING_WIDTH columns. */
void printer_start_section(struct printer *printer, const char *heading);

void print_text(struct printer *printer, enum style style, const char *text);
/* Fills exactly `width` columns. A text that is too long ends in "…". */
void print_left(struct printer *printer, enum style style, int width, struct bytes text);
/* Writes from the present column to the end of a line, wrapping back to that column. */
void print_paragraph(struct printer *printer, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
/*
 * A paragraph that leaves `width` columns free on its right for a figure. That goes on the last
 * line, so that the text can be copied or searched for whole.
 */
void print_beside_figure(struct printer *printer, const char *text, int width, const char *figure);
/* The line "N more", if a table has more than the `shown` rows. */
void print_more_rows(struct printer *printer, int indent, size_t count, size_t shown);
/* The same with a noun, as in "2 more cgroups", where a bare number would leave doubt. */
void print_more_of(struct printer *printer, size_t count, size_t shown, const char *noun);

/* The columns that it takes to show all of `text`. */
int printed_width(struct bytes text);
/* Appends it as it would be printed: in `width` columns at most, and ending in "…" if it is cut. */
void append_within(struct buffer *out, struct bytes text, int width);
/* Likewise, but any "…" comes after the `width` columns. */
void append_start(struct buffer *out, struct bytes text, int width);
/* Like append_within(), but it is the start that gives way to "…", as suits a path. */
void append_end(struct buffer *out, struct bytes text, int width);
