/* The report as one JSON object. Its fields are in docs/reference/report.md. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "output/tables/tables.h"

#define JSON_REPORT_SCHEMA 1

/* Like every writer, it leaves write errors in `out` for the caller to find. */
void json_write_report(FILE *out, const struct report *report);

/* Invalid UTF-8 becomes U+FFFD. All controls are escaped, since JSON gets printed on terminals. */
static inline bool json_must_escape(uint32_t character)
{
	return character == TEXT_INVALID || character == '"' || character == '\\' ||
	       text_is_control(character);
}

struct figure json_escape(uint32_t character);
void json_write_string(FILE *out, struct bytes text);
void json_write_cell(FILE *out, struct cell cell);

/* For other answers in the same layout: an object that starts with the schema, and its members. */
void json_begin(FILE *out);
void json_end(FILE *out);
void json_write_member(FILE *out, const char *name, struct cell cell);
void json_write_row(FILE *out, const char *name, const char *const *columns,
		    const struct cell *cells);

struct json_list {
	struct row_sink sink;
	FILE *out;
	const char *const *columns;
	bool has_rows;
};

void json_list_begin(struct json_list *list, FILE *out, const char *name,
		     const char *const *columns);
void json_list_end(struct json_list *list);
