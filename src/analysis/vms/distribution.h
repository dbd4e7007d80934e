/* The spread of some lengths of time, to 1%. A zeroed one is empty. */
#pragma once

#include "base/containers/histogram.h"

#define DISTRIBUTION_HIGHEST (INT64_C(1) << 40)

struct distribution {
	int64_t count;
	int64_t longest;
	struct histogram histogram;
};

/* What adds to a set of them. Flush it before any of those is read. */
struct distribution_adder {
	/* A histogram takes 35 KB, and the input decides how many there are. */
	int histograms_left;
	/*
	 * A cell's address is slow to work out, and where loads may not pass earlier stores, as in
	 * many guests, everything would wait for it. So cells are counted some time later.
	 */
	size_t pending_count;
	int64_t *pending[64];
};

void distribution_deinit(struct distribution *distribution);

void distribution_adder_flush(struct distribution_adder *adder);
/* Only for distribution_add(). */
void distribution_start(struct distribution *distribution, struct distribution_adder *adder);

/* A length of 0 comes only of a clock that stepped back, and is left out. */
static inline void distribution_add(struct distribution *distribution, int64_t length,
				    struct distribution_adder *adder)
{
	if (length <= 0)
		return;
	if (!distribution->count++)
		distribution_start(distribution, adder);
	distribution->longest = max64(distribution->longest, length);
	if (!distribution->histogram.cells)
		return;
	distribution->histogram.total++;
	adder->pending[adder->pending_count++] =
		histogram_cell_for(&distribution->histogram, min64(length, DISTRIBUTION_HIGHEST));
	if (adder->pending_count == ARRAY_SIZE(adder->pending))
		distribution_adder_flush(adder);
}

void distribution_merge(struct distribution *distribution, const struct distribution *other);
/* UNKNOWN if there are no lengths, or if there was no histogram left for some of them. */
int64_t distribution_percentile(const struct distribution *distribution, double percent);
