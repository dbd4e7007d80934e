/* Lays text out for a terminal of 80 columns. Nothing that goes through here can steer it. */
#pragma once

#include <stdio.h>

#include "base/core.h"

#define PAGE_WIDTH 80
#define INDENT 2
#define HEADING_WIDTH 14

enum ink {
	INK_PLAIN,
	INK_BOLD,
	INK_FAINT,
	INK_GREEN,
	INK_YELLOW,
	INK_BLUE,
	INK_RED
};

struct page {
	FILE *out;
	bool has_colour;
	int column;
	int owed_spaces; /* written only if something follows, so that no line ends in blanks */
};

/* Colour is on only for a terminal, and never with NO_COLOR set or TERM=dumb. */
struct page page_for(FILE *out);

void page_put(struct page *page, enum ink ink, const char *text);
/* Each fills exactly `width` columns; a left-aligned text that is too long ends in "…". */
void page_left(struct page *page, enum ink ink, int width, struct bytes text);
void page_right(struct page *page, enum ink ink, int width, const char *text);
/* Takes at most `width` columns. A long title loses its middle, and keeps its suffix. */
void page_title(struct page *page, int width, struct bytes title, enum ink suffix_ink,
		const char *suffix);
/* As page_title(), up to column `end`; but one that is too long has a line to itself. */
void page_row_title(struct page *page, int end, struct bytes title, enum ink suffix_ink,
		    const char *suffix);
void page_repeat(struct page *page, enum ink ink, int count, const char *text);
void page_move_to(struct page *page, int column);
void page_end_line(struct page *page);
/* "longpole: ", after which a paragraph wraps back to that column. */
void page_start_headline(struct page *page);
/* A blank line, and a heading that fills HEADING_WIDTH columns. */
void page_start_section(struct page *page, const char *heading);
/* The columns that page_left() needs to show all of `text`. */
int page_width_of(struct bytes text);

/* Writes from the present column to the end of a line, wrapping back to that column. */
void page_paragraph(struct page *page, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
/* The line "N more", if a table has more than the `shown` rows. */
void page_more_rows(struct page *page, int indent, size_t count, size_t shown);
/* The same with a noun, as in "2 more cgroups", where a bare number would leave doubt. */
void page_more_of(struct page *page, size_t count, size_t shown, const char *noun);
