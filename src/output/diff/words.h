/* What a comparison says to people, so that its text and its Markdown cannot drift apart. */
#pragma once

#include "analysis/diff/diff.h"
#include "base/units.h"

enum unit {
	UNIT_TIME,
	UNIT_COUNT,
	UNIT_MILLIONTHS,
};

struct figure words_amount(int64_t amount, enum unit unit);
/* "+1.02 s", or "~+1.02 s" for noise. */
struct figure words_change(const struct change *change, enum unit unit);
/* "+26%". It is empty where the old figure is zero, or either is unknown. */
struct figure words_percent(const struct change *change);

/* The answer, and then the verdict if there is one. It holds nothing from a recording. */
void words_append_headline(struct buffer *out, const struct diff *diff);

const char *words_total(enum total total);
enum unit words_total_unit(enum total total);

/* "Migrate (db1) > sleep 3" */
void words_append_title(struct buffer *out, const struct diff *diff, const struct diff_row *row);
/* "added", "removed" or "". */
const char *words_presence(const struct diff_row *row);

#define DIFF_TABLES 5
#define DIFF_COLUMNS 4

struct diff_table {
	const char *heading;
	const row_list *rows;
	const char *const *columns;
};

/* Gives the tables that have a notable row, in order, and returns how many they are. */
size_t words_tables(const struct diff *diff, struct diff_table result[DIFF_TABLES]);
void words_cells(const struct diff *diff, const struct diff_row *row,
		 struct figure cells[DIFF_COLUMNS]);

typedef void title_quoter(struct buffer *out, struct bytes printable);

/* Names the largest of any spans and commands that were added or removed, each cut at `width`. */
void words_append_presence(struct buffer *out, const struct diff *diff, enum presence presence,
			   int width, title_quoter *quote);
/* Says how many more steps ran, or fewer, and what set them off; or nothing, if as many ran. */
void words_append_steps(struct buffer *out, const struct diff *diff, int width,
			title_quoter *quote);
/* What to say if there is no table. */
const char *words_no_table(const struct diff *diff);
