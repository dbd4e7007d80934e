/* The lists of a report as rows of typed cells, so that JSON and CSV cannot drift apart. */
#pragma once

#include "analysis/report.h"

enum cell_type {
	CELL_NULL,
	CELL_NUMBER,
	CELL_BOOLEAN,
	CELL_TEXT,
	CELL_TEXT_LIST
};

struct cell {
	enum cell_type type;
	int64_t number;
	int decimals; /* the number is in tenths, hundredths and so on */
	struct bytes text;
};

/* Each gives a null cell for what is unknown: a negative number, NO_ID or NULL. */
struct cell cell_number(int64_t number);
struct cell cell_decimal(int64_t number, int decimals);
struct cell cell_id(uint32_t id);
struct cell cell_string(const char *string);
struct cell cell_interned(const struct report *report, enum cell_type type, string_id id);
struct cell cell_boolean(bool value);
struct cell cell_argv(const struct report *report, const struct process *process);

struct row_sink {
	/* `cells` holds one for each of the table's columns. */
	void (*add)(struct row_sink *sink, const struct cell *cells);
};

#define ADD_ROW(sink, ...) (sink)->add(sink, (const struct cell[]){ __VA_ARGS__ })
#define COLUMNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Sets of enum report_kind. */
#define KIND(kind) (1U << (kind))
#define PATH_KINDS (KIND(REPORT_JOB) | KIND(REPORT_TRACE))
#define PROFILE_KINDS (KIND(REPORT_JOB) | KIND(REPORT_SAMPLES))
#define PROCESS_KINDS (PATH_KINDS | PROFILE_KINDS)
#define ALL_KINDS (~0U)

struct table {
	const char *name;
	unsigned kinds;		    /* in a report of another, it has no rows */
	const char *const *columns; /* ends in NULL */
	void (*write_rows)(const struct report *report, struct row_sink *sink);
};

/* Ends in one whose name is NULL. */
extern const struct table report_tables[];

const struct table *table_named(const char *name);
void table_write_rows(const struct table *table, const struct report *report,
		      struct row_sink *sink);
