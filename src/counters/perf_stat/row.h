/* One line of `perf stat`, taken apart but not yet understood, and a reader for each layout. */
#pragma once

#include "base/bytes.h"

/* No line of perf's is longer, so the work for each is bounded. */
#define STAT_LINE_LIMIT 8192

/* Each part is borrowed from the line, and is empty if it is absent. */
struct stat_row {
	struct bytes time, scope, cpus, value, unit, event, cgroup;
	struct bytes variance, running, percent, metric;
	bool is_closed; /* if the line had been cut here, no part would be the shorter for it */
	bool in_table;
	bool starts_group; /* STAT_METRIC: as "TopdownL1", so it is not about the count above */
	bool is_doubtful;  /* STAT_UNKNOWN_NAMES, with no parts: to be skipped or refused */
	size_t line;
};

/* In rising order of how well a line was understood. */
enum stat_line {
	STAT_FOREIGN,
	STAT_METRIC,	    /* perf's, but with no count */
	STAT_UNKNOWN_NAMES, /* a number and two names, which may or may not be perf's */
	STAT_GARBLED,
	STAT_UNIT_OR_CGROUP,
	STAT_EVENT_OR_CGROUP,
	STAT_ROW,
};

enum stat_line stat_csv_read(struct bytes line, struct stat_row *row);
/* `in_table` is true between perf's title and its elapsed time. */
enum stat_line stat_plain_read(struct bytes line, bool in_table, struct stat_row *row);
/* What plain text has after the fields: "# 0.071 CPUs utilized  (83.33%)". */
void stat_remarks_read(struct bytes remarks, struct stat_row *row);
/* By its keys alone. */
bool stat_json_is_perfs(struct bytes object);
/* Overwrites a line of perf's with the parts that `row` borrows. */
enum stat_line stat_json_read(char *line, size_t size, struct stat_row *row);
