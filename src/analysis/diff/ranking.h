/* Orders entries by how much of a difference they made, so that a cause comes first. */
#pragma once

#include "analysis/diff/rows.h"

struct diff_rules {
	const struct run_set *set;
	enum total metric;
	enum measure function_measure;
	int64_t slight_ns; /* a change of no more than this is not notable */
};

/* A row for each entry of a breakdown. */
row_list rank_each(const struct diff_rules *rules, enum breakdown breakdown);

/*
 * The same, but the members of a family, such as the hosts of a task or the runs of a compiler,
 * share one row unless they stand out from the others. Activities are given their causes.
 */
row_list rank_families(const struct diff_rules *rules, enum breakdown breakdown);
/* Copies the rows of tests, and judges each against its own time, and not the job's. */
row_list rank_tests(const row_list *spans);
