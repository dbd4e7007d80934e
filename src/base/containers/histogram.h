/*
 * A high-dynamic-range histogram with HdrHistogram's cell layout and rounding (those of the Java
 * library), so that its tables and logs can be read by that project's tools. The lowest
 * discernible value is 1.
 */
#pragma once

#include "base/core.h"

struct histogram {
	int64_t highest;
	int digits;
	int bucket_count;
	int half_bits; /* a bucket has 2 << half_bits cells; all but the first use the upper half */
	int cell_count;
	int64_t *cells;
	int64_t total;
	int64_t overflow; /* values above `highest`; they are in `total`, counted as `highest` */
};

void histogram_init(struct histogram *histogram, int64_t highest, int digits);
void histogram_deinit(struct histogram *histogram);

/* `value` must be from 0 to `highest`. */
static inline int64_t *histogram_cell_for(const struct histogram *histogram, int64_t value)
{
	int top_bit = 63 - __builtin_clzll((uint64_t)value | 1);
	int64_t bucket = max64(0, top_bit - histogram->half_bits);

	return &histogram->cells[(bucket << histogram->half_bits) + (value >> bucket)];
}

void histogram_record(struct histogram *histogram, int64_t value);
/* The two must have the same `highest` and `digits`. */
void histogram_add(struct histogram *histogram, const struct histogram *other);

/* The greatest value that falls in a cell. */
int64_t histogram_cell_top(const struct histogram *histogram, int cell);
/* The highest cell in use, or 0. */
int histogram_last_cell(const struct histogram *histogram);

/* Each gives 0 for an empty histogram. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);
int64_t histogram_max(const struct histogram *histogram);
double histogram_mean(const struct histogram *histogram);
double histogram_variance(const struct histogram *histogram);
