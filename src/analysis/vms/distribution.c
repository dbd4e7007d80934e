#include "analysis/vms/distribution.h"

#define DIGITS 2

void distribution_deinit(struct distribution *distribution)
{
	histogram_deinit(&distribution->histogram);
}

void distribution_adder_flush(struct distribution_adder *adder)
{
	size_t count = adder->pending_count;

	for (size_t i = 0; i < count; i++)
		++*adder->pending[i];
	adder->pending_count = 0;
}

void distribution_start(struct distribution *distribution, struct distribution_adder *adder)
{
	if (!adder->histograms_left)
		return;
	adder->histograms_left--;
	histogram_init(&distribution->histogram, DISTRIBUTION_HIGHEST, DIGITS);
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
	distribution->count += other->count;
	distribution->longest = max64(distribution->longest, other->longest);
	if (!other->histogram.cells)
		return;
	if (!distribution->histogram.cells)
		histogram_init(&distribution->histogram, DISTRIBUTION_HIGHEST, DIGITS);
	histogram_add(&distribution->histogram, &other->histogram);
}

int64_t distribution_percentile(const struct distribution *distribution, double percent)
{
	if (!distribution->count)
		return UNKNOWN;
	if (percent >= 100 || distribution->count == 1)
		return distribution->longest;
	if (distribution->histogram.total < distribution->count)
		return UNKNOWN;
	int64_t length = histogram_percentile(&distribution->histogram, percent);

	return length >= DISTRIBUTION_HIGHEST ? UNKNOWN : min64(length, distribution->longest);
}
