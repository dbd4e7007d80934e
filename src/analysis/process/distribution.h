/* The spread of some lengths of time, to 1%. A zeroed one is empty. */
#pragma once

#include "base/containers/histogram.h"

#define LENGTHS_HIGHEST (INT64_C(1) << 40)

struct lengths {
	int64_t count;
	int64_t longest;
	struct histogram histogram;
};

/* What adds to a family of them. Flush it before any of those is read. */
struct length_adder {
	/* A histogram takes 35 KB, and the input decides how many there are. */
	int histograms_left;
	/*
	 * A cell's address is slow to work out, and where loads may not pass earlier stores, as in
	 * many guests, everything would wait for it. So cells are counted some time later.
	 */
	size_t pending_count;
	int64_t *pending[64];
};

void lengths_deinit(struct lengths *lengths);

void length_adder_flush(struct length_adder *adder);
/* Only for lengths_add(). */
void lengths_start(struct lengths *lengths, struct length_adder *adder);

/* A length of 0 comes only of a clock that stepped back, and is left out. */
static inline void lengths_add(struct lengths *lengths, int64_t length, struct length_adder *adder)
{
	if (length <= 0)
		return;
	if (!lengths->count++)
		lengths_start(lengths, adder);
	lengths->longest = max64(lengths->longest, length);
	if (!lengths->histogram.cells)
		return;
	lengths->histogram.total++;
	adder->pending[adder->pending_count++] =
		histogram_cell_for(&lengths->histogram, min64(length, LENGTHS_HIGHEST));
	if (adder->pending_count == ARRAY_SIZE(adder->pending))
		length_adder_flush(adder);
}

void lengths_merge(struct lengths *lengths, const struct lengths *other);
/* UNKNOWN if there are no lengths, or if there was no histogram left for some of them. */
int64_t lengths_percentile(const struct lengths *lengths, double percent);
