#include "base/containers/histogram.h"

void histogram_init(struct histogram *histogram, int64_t highest, int digits)
{
	int64_t exact_up_to = 2;

	*histogram = (struct histogram){ .highest = highest, .digits = digits, .bucket_count = 1 };
	for (int i = 0; i < digits; i++)
		exact_up_to *= 10;
	while (INT64_C(2) << histogram->half_bits < exact_up_to)
		histogram->half_bits++;
	while (highest >> (histogram->half_bits + histogram->bucket_count))
		histogram->bucket_count++;
	histogram->cell_count = (histogram->bucket_count + 1) << histogram->half_bits;
	histogram->cells = xcalloc((size_t)histogram->cell_count, sizeof(*histogram->cells));
}

void histogram_deinit(struct histogram *histogram)
{
	free(histogram->cells);
	histogram->cells = NULL;
}

void histogram_record(struct histogram *histogram, int64_t value)
{
	histogram->overflow += value > histogram->highest;
	++*histogram_cell_for(histogram, clamp64(value, 0, histogram->highest));
	histogram->total++;
}

void histogram_add(struct histogram *histogram, const struct histogram *other)
{
	for (int cell = 0; cell < other->cell_count; cell++)
		histogram->cells[cell] += other->cells[cell];
	histogram->total += other->total;
	histogram->overflow += other->overflow;
}

static int64_t cell_bottom(const struct histogram *histogram, int cell)
{
	int64_t bucket = max64(0, (cell >> histogram->half_bits) - 1);

	return (cell - (bucket << histogram->half_bits)) << bucket;
}

static double cell_middle(const struct histogram *histogram, int cell)
{
	int64_t middle = (cell_bottom(histogram, cell) + cell_bottom(histogram, cell + 1)) / 2;

	return (double)middle;
}

int64_t histogram_cell_top(const struct histogram *histogram, int cell)
{
	return cell_bottom(histogram, cell + 1) - 1;
}

int histogram_last_cell(const struct histogram *histogram)
{
	int cell = histogram->total ? histogram->cell_count - 1 : 0;

	while (cell && !histogram->cells[cell])
		cell--;
	return cell;
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	/* The allowance keeps a product such as 99.9% of 1,000 from rounding up a whole rank. */
	double rank = percent * (double)histogram->total / 100 - 1e-9;
	int64_t seen = 0;

	for (int cell = 0; histogram->total && cell < histogram->cell_count; cell++) {
		seen += histogram->cells[cell];
		if (seen && (double)seen >= rank)
			return histogram_cell_top(histogram, cell);
	}
	return 0;
}

int64_t histogram_max(const struct histogram *histogram)
{
	return histogram_cell_top(histogram, histogram_last_cell(histogram));
}

double histogram_mean(const struct histogram *histogram)
{
	double sum = 0;

	for (int cell = 0; cell < histogram->cell_count; cell++)
		sum += cell_middle(histogram, cell) * (double)histogram->cells[cell];
	return histogram->total ? sum / (double)histogram->total : 0;
}

double histogram_variance(const struct histogram *histogram)
{
	double mean = histogram_mean(histogram);
	double sum = 0;

	for (int cell = 0; cell < histogram->cell_count; cell++) {
		double deviation = cell_middle(histogram, cell) - mean;

		sum += deviation * deviation * (double)histogram->cells[cell];
	}
	return histogram->total ? sum / (double)histogram->total : 0;
}
