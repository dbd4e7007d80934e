#include "analysis/process/distribution.h"

#define DIGITS 2

void lengths_deinit(struct lengths *lengths)
{
	histogram_deinit(&lengths->histogram);
}

void length_adder_flush(struct length_adder *adder)
{
	size_t count = adder->pending_count;

	for (size_t i = 0; i < count; i++)
		++*adder->pending[i];
	adder->pending_count = 0;
}

void lengths_start(struct lengths *lengths, struct length_adder *adder)
{
	if (!adder->histograms_left)
		return;
	adder->histograms_left--;
	histogram_init(&lengths->histogram, LENGTHS_HIGHEST, DIGITS);
}

void lengths_merge(struct lengths *lengths, const struct lengths *other)
{
	lengths->count += other->count;
	lengths->longest = max64(lengths->longest, other->longest);
	if (!other->histogram.cells)
		return;
	if (!lengths->histogram.cells)
		histogram_init(&lengths->histogram, LENGTHS_HIGHEST, DIGITS);
	histogram_add(&lengths->histogram, &other->histogram);
}

int64_t lengths_percentile(const struct lengths *lengths, double percent)
{
	if (!lengths->count)
		return UNKNOWN;
	if (percent >= 100 || lengths->count == 1)
		return lengths->longest;
	if (lengths->histogram.total < lengths->count)
		return UNKNOWN;
	int64_t length = histogram_percentile(&lengths->histogram, percent);

	return length >= LENGTHS_HIGHEST ? UNKNOWN : min64(length, lengths->longest);
}
