#include "base/time_range.h"

#include "base/bytes.h"

#define NO_TIME_POINT ((struct time_point){ TIME_POINT_NONE })
/* As a length of time it would be 31 years, so a bare number from here on is a Unix time. */
#define EARLIEST_BARE_TIME (INT64_C(1000000000) * SECOND)

static struct time_point time_point_of(enum time_point_kind kind, int64_t ns)
{
	return is_known(ns) ? (struct time_point){ kind, ns } : NO_TIME_POINT;
}

/* strptime() would fill in some fields even where it fails. */
static bool take(const char **text, const char *format, struct tm *fields)
{
	struct tm parsed = *fields;
	const char *rest = strptime(*text, format, &parsed);

	if (rest) {
		*text = rest;
		*fields = parsed;
	}
	return rest;
}

static int64_t take_fraction(const char **text)
{
	if (**text != '.')
		return 0;
	struct bytes fraction = { *text, 1 + strspn(*text + 1, "0123456789") };

	*text += fraction.size;
	return parse_duration(fraction);
}

/* `fields` has the day to assume. */
static struct time_point parse_calendar(const char *text, struct tm fields)
{
	bool has_date = take(&text, "%Y-%m-%d", &fields);

	text += has_date && (*text == 'T' || *text == 't');
	bool has_time = take(&text, " %H:%M", &fields);
	int64_t fraction_ns = has_time && take(&text, ":%S", &fields) ? take_fraction(&text) : 0;

	fields.tm_gmtoff = 0;
	bool has_zone = take(&text, " %z", &fields) || take(&text, " UTC", &fields);
	int64_t zone_seconds = fields.tm_gmtoff;
	int day = fields.tm_mday;

	fields.tm_isdst = -1;
	int64_t seconds = has_zone ? timegm(&fields) - zone_seconds : mktime(&fields);

	/* Those two would take the 30th of February for a day in March. */
	if (*text || (!has_date && !has_time) || fields.tm_mday != day || !is_known(fraction_ns) ||
	    seconds < 0 || seconds >= INT64_MAX / 2 / SECOND)
		return NO_TIME_POINT;
	return time_point_of(TIME_POINT_UNIX, seconds * SECOND + fraction_ns);
}

struct time_point parse_time_point(const char *text, int64_t now_unix_ns)
{
	struct bytes ago = text_without_suffix(bytes_of(text + (*text == '-')), " ago");
	struct tm today;

	if (*text == '+' || *text == '@')
		return time_point_of(*text == '+' ? TIME_POINT_OFFSET : TIME_POINT_UNIX,
				     parse_duration(bytes_of(text + 1)));
	int64_t ago_ns = strcmp(text, "now") ? parse_duration(ago) : 0;

	if (ago_ns >= EARLIEST_BARE_TIME && !text[strspn(text, "0123456789.")])
		return time_point_of(TIME_POINT_UNIX, ago_ns);
	if (is_known(ago_ns))
		return time_point_of(TIME_POINT_UNIX, max64(now_unix_ns - ago_ns, 0));
	localtime_r(&(time_t){ now_unix_ns / SECOND }, &today);
	today.tm_hour = today.tm_min = today.tm_sec = 0;
	if (!text_is_one_of(bytes_of(text), "today yesterday"))
		return parse_calendar(text, today);
	today.tm_mday -= *text == 'y';
	today.tm_isdst = -1;
	return time_point_of(TIME_POINT_UNIX, mktime(&today) * SECOND);
}

struct figure format_date_time(int64_t unix_ns)
{
	struct figure figure = { "?" };
	struct tm fields;

	if (is_known(unix_ns) && localtime_r(&(time_t){ unix_ns / SECOND }, &fields))
		strftime(figure.text, sizeof(figure.text), "%Y-%m-%d %H:%M:%S", &fields);
	return figure;
}
