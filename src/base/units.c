#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"

/* A decimal number of `unit`s. */
static int64_t parse_amount(struct bytes text, int64_t unit)
{
	int64_t one = 1;
	struct bytes digits = text_take_until(&text, '.');
	int64_t whole = digits.size || !text.size ? text_to_number(digits) : 0;
	int64_t fraction = text.size ? text_to_number(text) : 0;

	if (!is_known(whole) || !is_known(fraction) || text.size > 18 ||
	    whole >= INT64_MAX / 2 / unit)
		return UNKNOWN;
	while (text.size--)
		one *= 10;
	return whole * unit + scale64(unit, fraction, one);
}

int64_t parse_duration(struct bytes text)
{
	static const struct {
		const char *suffix;
		int64_t ns;
	} units[] = { { "ms", MILLISECOND },  { "s", SECOND },	       { "m", 60 * SECOND },
		      { "h", 3600 * SECOND }, { "d", 86400 * SECOND }, { "", SECOND } };
	size_t unit = 0;

	while (!text_ends_with(text, units[unit].suffix))
		unit++;
	text.size -= strlen(units[unit].suffix);
	return parse_amount(text, units[unit].ns);
}

int64_t parse_size(struct bytes text)
{
	static const char prefixes[] = "kmgt";

	text.size -= text_ends_with(text, "iB")
			     ? 2
			     : text_ends_with(text, "B") || text_ends_with(text, "b");
	const char *prefix = text.size ? strchr(prefixes, text.data[text.size - 1] | ' ') : NULL;

	text.size -= prefix != NULL;
	text = text_without_suffix(text, " ");
	return parse_amount(text, prefix ? KIB << 10 * (prefix - prefixes) : 1);
}

static PRINTF_LIKE(1, 2) struct figure figure_of(const char *format, ...)
{
	struct figure figure;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(figure.text, sizeof(figure.text), format, arguments);
	va_end(arguments);
	return figure;
}

/* Three significant digits, in the first unit that needs no more before the point. */
static struct figure three_digits(double value, double step, const char *const *units)
{
	for (; value >= 999.5 && units[1]; units++)
		value /= step;
	return figure_of("%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, *units);
}

struct figure format_duration(int64_t ns)
{
	static const char *const units[] = { "µs", "ms", "s", NULL };
	int64_t seconds = ns / SECOND;

	if (!is_known(ns))
		return figure_of("?");
	if (ns < MICROSECOND)
		return ns ? figure_of("%" PRId64 " ns", ns) : figure_of("0");
	if (seconds >= 3600)
		return figure_of("%" PRId64 "h %02" PRId64 "m", seconds / 3600, seconds / 60 % 60);
	if (seconds >= 120)
		return figure_of("%" PRId64 "m %02" PRId64 "s", seconds / 60, seconds % 60);
	return three_digits(ratio(ns, MICROSECOND), 1000, units);
}

struct figure format_size(int64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", NULL };

	if (!is_known(bytes))
		return figure_of("?");
	if (bytes < KIB)
		return figure_of("%" PRId64 " B", bytes);
	return three_digits(ratio(bytes, KIB), 1024, units);
}

struct figure format_count(int64_t count)
{
	if (!is_known(count))
		return figure_of("?");
	struct figure grouped = { "" };
	char digits[24];
	char *out = grouped.text;
	int length = snprintf(digits, sizeof(digits), "%" PRId64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return grouped;
}

struct figure format_decimal(int64_t number, int decimals)
{
	struct figure figure = { "?" };
	int64_t one = 1;

	for (; decimals > 1 && number % 10 == 0; decimals--)
		number /= 10;
	for (int i = 0; i < decimals; i++)
		one *= 10;
	if (is_known(number))
		snprintf(figure.text, sizeof(figure.text), decimals ? "%lld.%0*lld" : "%lld",
			 (long long)(number / one), decimals, (long long)(number % one));
	return figure;
}

struct figure format_share(int64_t part, int64_t whole)
{
	if (!is_known(part) || whole <= 0)
		return figure_of("?");
	double percent = 100 * ratio(part, whole);

	return part && percent < 0.5 ? figure_of("<1%%") : figure_of("%.0f%%", percent);
}

struct figure format_cpus(int64_t cpu_ns, int64_t wall_ns)
{
	if (!is_known(cpu_ns) || wall_ns <= 0)
		return figure_of("?");
	return figure_of("%.2f", ratio(cpu_ns, wall_ns));
}
