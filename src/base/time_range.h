/* Times of day and ranges of them, as people type and read them. */
#pragma once

#include "base/units.h"

enum time_point_kind {
	TIME_POINT_NONE,
	TIME_POINT_UNIX,
	TIME_POINT_OFFSET, /* from the start of whatever it is applied to */
};

struct time_point {
	enum time_point_kind kind;
	int64_t ns;
};

/* From one time up to but not including another. A zeroed range is all time. */
struct time_range {
	struct time_point since, until;
};

/*
 * "2026-03-01 14:30", with optional seconds and zone; "14:30" today; "@1772375400"; "10m" or "10m
 * ago"; "now", "today" or "yesterday"; or the offset "+5s". TIME_POINT_NONE for anything else.
 */
struct time_point parse_time_point(const char *text, int64_t now_unix_ns);
/* "2026-03-01 14:30:00" in the local zone, which parse_time_point() reads. */
struct figure format_date_time(int64_t unix_ns);

static inline bool time_range_is_all(struct time_range range)
{
	return !range.since.kind && !range.until.kind;
}

/* The time from `start_unix_ns` to the point, which may be negative; `fallback` for none. */
static inline int64_t time_point_after(struct time_point point, int64_t start_unix_ns,
				       int64_t fallback)
{
	if (point.kind == TIME_POINT_UNIX)
		return point.ns - start_unix_ns;
	return point.kind == TIME_POINT_OFFSET ? point.ns : fallback;
}
