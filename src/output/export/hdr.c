#include "output/export/hdr.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

#include "base/io/base64.h"
#include "output/export/format.h"

#define PER_MILLISECOND 1000.0
#define ROWS_PER_HALVING 5
#define ENCODING_COOKIE 0x1c849313
#define COMPRESSION_COOKIE 0x1c849314
#define DOUBLE_ONE UINT64_C(0x3ff0000000000000)

/* Java rounds a tie up, where printf rounds it to even; and levels often are exact ties. */
static double past_tie(double value)
{
	return value * (1 + 4e-16);
}

/* Each halving of the distance to 100% gets the same number of rows. */
static double next_level(double percent)
{
	int64_t halvings = (int64_t)(100 / (100 - percent));
	int64_t rows = (int64_t)ROWS_PER_HALVING << (64 - __builtin_clzll((uint64_t)halvings));

	return percent + 100 / (double)rows;
}

static void write_row_start(FILE *out, const struct histogram *histogram, int cell, double percent,
			    int64_t count)
{
	fprintf(out, "%12.*f %2.12f %10" PRId64, histogram->digits,
		(double)histogram_cell_top(histogram, cell) / PER_MILLISECOND,
		past_tie(percent / 100), count);
}

void hdr_write_percentiles(FILE *out, const struct histogram *histogram)
{
	int last = histogram_last_cell(histogram);
	double level = 0;
	int64_t count = 0;

	fprintf(out, "%12s %14s %10s %14s\n\n", "Value", "Percentile", "TotalCount",
		"1/(1-Percentile)");
	for (int cell = 0; cell <= last; cell++) {
		count += histogram->cells[cell];
		while (histogram->cells[cell] &&
		       100 * (double)count / (double)histogram->total >= level) {
			write_row_start(out, histogram, cell, level, count);
			fprintf(out, " %14.2f\n", past_tie(1 / (1 - level / 100)));
			level = next_level(level);
			if (cell == last)
				break;
		}
	}
	if (histogram->total) {
		write_row_start(out, histogram, last, 100, count);
		fputs("\n", out);
	}
	fprintf(out, "#[Mean    = %12.*f, StdDeviation   = %12.*f]\n", histogram->digits,
		past_tie(histogram_mean(histogram) / PER_MILLISECOND), histogram->digits,
		past_tie(__builtin_sqrt(histogram_variance(histogram)) / PER_MILLISECOND));
	fprintf(out, "#[Max     = %12.*f, Total count    = %12" PRId64 "]\n", histogram->digits,
		(double)histogram_max(histogram) / PER_MILLISECOND, histogram->total);
	fprintf(out, "#[Buckets = %12d, SubBuckets     = %12d]\n", histogram->bucket_count,
		2 << histogram->half_bits);
}

/* The format's LEB128 differs from the usual one only above 2^55, which no count reaches. */
static void encode_counts(struct buffer *out, const struct histogram *histogram)
{
	int last = histogram_last_cell(histogram);

	for (int cell = 0; cell <= last;) {
		int empty = 0;

		while (cell + empty <= last && !histogram->cells[cell + empty])
			empty++;
		buffer_append_signed(out, empty > 1 ? -empty : histogram->cells[cell]);
		cell += empty > 1 ? empty : 1;
	}
}

static void encode(struct buffer *out, const struct histogram *histogram)
{
	AUTO(buffer_deinit) struct buffer counts = { 0 };

	encode_counts(&counts, histogram);
	buffer_append_be(out, ENCODING_COOKIE, 4);
	buffer_append_be(out, counts.size, 4);
	buffer_append_be(out, 0, 4); /* index offset */
	buffer_append_be(out, (uint64_t)histogram->digits, 4);
	buffer_append_be(out, 1, 8); /* lowest value */
	buffer_append_be(out, (uint64_t)histogram->highest, 8);
	buffer_append_be(out, DOUBLE_ONE, 8); /* from integers to doubles */
	buffer_append(out, counts.data, counts.size);
}

/* For a report that is of no job, it gives those of `none`, which are empty. */
static const struct histogram *fork_latencies(const struct report *report, struct forks *none,
					      warning_sink *warn)
{
	const struct forks *forks = report->of_job ? &report->of_job->forks : none;

	forks_init(none);
	/* Neither format has a place for this, and an empty table must not pass for "no forks". */
	if (forks->count != forks->latencies.total)
		warn(error_create(ERROR_FORMAT, "%s of %s forks were not timed, and are left out",
				  format_count(forks->count - forks->latencies.total).text,
				  format_count(forks->count).text));
	return &forks->latencies;
}

static struct error *write_hgrm(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(forks_deinit) struct forks none;

	hdr_write_percentiles(out, fork_latencies(report, &none, warn));
	return NULL;
}

/* One interval, in the V2 encoding. */
static struct error *write_hlog(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(forks_deinit) struct forks none;
	const struct histogram *histogram = fork_latencies(report, &none, warn);
	AUTO(buffer_deinit) struct buffer plain = { 0 };
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	AUTO(buffer_deinit) struct buffer framed = { 0 };

	encode(&plain, histogram);
	uLongf size = compressBound(plain.size);

	if (compress((Bytef *)buffer_reserve(&packed, size), &size, (Bytef *)plain.data,
		     plain.size) != Z_OK)
		return error_from_errno(ENOMEM, "cannot compress the histogram");
	buffer_append_be(&framed, COMPRESSION_COOKIE, 4);
	buffer_append_be(&framed, size, 4);
	buffer_append(&framed, packed.data, size);

	fputs("#[Histogram log format version 1.3]\n", out);
	if (is_known(report->job.start_unix_ns))
		fprintf(out, "#[StartTime: %.3f (seconds since epoch)]\n",
			ratio(report->job.start_unix_ns, SECOND));
	fputs("\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_"
	      "Histogram\"\n",
	      out);
	fprintf(out, "0.000,%.3f,%.3f,", ratio(report->job.wall_ns, SECOND),
		(double)histogram_max(histogram) / PER_MILLISECOND);
	base64_write(out, buffer_bytes(&framed));
	fputs("\n", out);
	return NULL;
}

const struct export_format hgrm_format = {
	.name = "hgrm",
	.help = "fork latency in milliseconds, as an HdrHistogram percentile table",
	.write = write_hgrm,
};

const struct export_format hlog_format = {
	.name = "hlog",
	.help = "fork latency in microseconds, as an HdrHistogram V2 log",
	.write = write_hlog,
};
