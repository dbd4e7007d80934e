/*
 * The data inside the page: tables as JSON that is safe within a script element.
 *
 *   {"tables": {NAME: {"columns": [...], "rows": [[...], ...]}}, "texts": [...], "text_limit": N}
 *
 * No quantity is negative, so a cell of -1 - N stands for `texts[N]`. web/data.js reads it.
 */
#pragma once

#include "output/html/forest.h"
#include "output/tables/tables.h"

struct html_data {
	struct row_sink sink; /* takes the rows of the table that was begun last */
	struct buffer *out;
	int column_count; /* 0 before the first table */
	size_t row_count;
	struct strings texts;  /* each starts with its enum cell_type */
	VECTOR(char *) merges; /* what was merged or left out */
};

void html_data_init(struct html_data *data, struct buffer *out);
/* Ends the JSON. */
void html_data_deinit(struct html_data *data);

void html_data_begin(struct html_data *data, const char *name, const char *const *columns);
/* Says, in a sentence, what was merged or left out to keep the page small. */
void html_data_note_merge(struct html_data *data, const char *format, ...) PRINTF_LIKE(2, 3);

/* Copies one of the report's tables: the rows that `forest` keeps, or without one the first. */
void html_data_copy(struct html_data *data, const struct report *report, const struct table *table,
		    const struct forest *forest);
