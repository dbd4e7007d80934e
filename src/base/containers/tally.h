/* Sums by a pair of ids. A zeroed tally is empty. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct tally_row {
	uint32_t group;
	uint32_t item;
	int64_t count;
	int64_t sum; /* UNKNOWN if no amount was known */
};

struct tally {
	VECTOR(struct tally_row) rows;
	struct map by_key;
};

void tally_deinit(struct tally *tally);

void tally_add(struct tally *tally, uint32_t group, uint32_t item, int64_t amount);
void tally_add_row(struct tally *tally, struct tally_row more);
/* Orders the rows by group, and within one by falling sum. Nothing may be added afterwards. */
void tally_sort(struct tally *tally);

struct tally_view {
	const struct tally_row *rows;
	size_t count;
};

/* After tally_sort(): the rows of one group. */
struct tally_view tally_group(const struct tally *tally, uint32_t group);
